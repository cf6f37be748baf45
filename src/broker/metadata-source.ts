// Where a broker's images come from: its own observer of the log, or the controller in the same node.
import type { Uuid } from "../base/uuid.ts";
import type { Controller } from "../controller/controller.ts";
import { Delta } from "../metadata/delta.ts";
import { requireImplemented } from "../metadata/feature-levels.ts";
import { EMPTY_IMAGE, type Image, metadataLevelOf } from "../metadata/image.ts";
import { MetadataLevel } from "../metadata/metadata-version.ts";
import { replayValues } from "../metadata/replay.ts";
import { captureSnapshot, imageLoader } from "../metadata/snapshot.ts";
import { TransactionGate } from "../metadata/transactions.ts";
import { Observer, type ObserverOptions } from "../raft/observer/observer.ts";
import type { Quorum } from "../raft/quorum.ts";

const WITNESS = "The metadata log says that";

/** Gets only released images. The delta is from the image before, and is missing if that is not known. */
export type ImageListener = (image: Image, delta: Delta | undefined) => void;

export interface MetadataSource {
  /** The voter that is believed to be the active controller. */
  leaderId(): number | undefined;
  /** Names the history. It is known once there has been an image, unless only Apache's controllers have served it. */
  logIdentity(): Uuid | undefined;
  close(): Promise<void>;
}

export function observeLog(options: Omit<ObserverOptions, "machine">, onImage: ImageListener): MetadataSource {
  let image = EMPTY_IMAGE;
  let delta: Delta | undefined;
  let transactions = new TransactionGate();
  const observer = new Observer({
    ...options,
    machine: {
      loadSnapshot: () =>
        imageLoader((loaded) => {
          image = loaded;
          delta = undefined;
          transactions = new TransactionGate();
        }),
      commit({ values: batch, endOffset }) {
        const values = transactions.pass(batch);
        if (!values) return;
        const step = replayValues(image, values, endOffset);
        image = step.image;
        delta?.include(step.delta);
        // Such a level is for good, and the records that follow it could not be read.
        if (metadataLevelOf(image) > MetadataLevel.LATEST) requireImplemented(image.features, WITNESS);
      },
      captureSnapshot: () => captureSnapshot(image),
      caughtUp() {
        requireImplemented(image.features, WITNESS);
        onImage(image, delta);
        delta = new Delta();
      },
    },
  });
  return { leaderId: () => observer.leaderId, logIdentity: () => observer.logIdentity, close: () => observer.close() };
}

export function followController(controller: Controller, quorum: Quorum, onImage: ImageListener): MetadataSource {
  controller.events.on("released", onImage);
  return {
    leaderId: () => quorum.status().leaderId,
    logIdentity: () => quorum.status().logIdentity,
    async close() {
      controller.events.off("released", onImage);
    },
  };
}
