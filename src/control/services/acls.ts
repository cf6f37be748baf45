import type { Acl as Numbered } from "../../metadata/acls.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { RequestDraft } from "../../protocol/message.ts";
import { AclOperation, CreateAcls, DeleteAcls, DescribeAcls, PatternType } from "../../protocol/messages/acls.ts";
import { describeAcl, namedAcl, numberedAcl } from "../acl-names.ts";
import type { Acl } from "../messages.ts";
import { ACCESS } from "../methods.ts";
import { type ControlMethod, type Policy, READS_CLUSTER, unary } from "../service.ts";
import { pageOf } from "./paging.ts";
import { invalidRequest, resultOf, throwIfFailed } from "./results.ts";
import type { OpenSession } from "./session.ts";

const CHANGES_ACLS: Policy<{ acls: Acl[] }> = {
  needs: "Alter",
  change: ({ acls }) => ({ acls: acls.map(describeAcl) }),
};

export function aclMethods(open: OpenSession): ControlMethod[] {
  return [
    unary(ACCESS.ListAcls, READS_CLUSTER, async ({ filter, page }, call) => {
      const reply = await open(call).call(DescribeAcls, filterOf(numberedAcl(filter ?? {})));
      const isOff = reply.errorCode === ErrorCode.SECURITY_DISABLED;
      throwIfFailed("the ACLs", reply, isOff ? "Set authorizer.class.name on every node." : "Correct the filter.");
      const all = reply.resources.flatMap((resource) => resource.acls.map((entry) => ({ ...resource, ...entry })));
      const { items, nextPageToken } = pageOf(all, orderOf, page);
      return { acls: items.map(namedAcl), nextPageToken };
    }),
    unary(ACCESS.CreateAcls, CHANGES_ACLS, async (request, call) => {
      const acls = request.acls.map(wholeAcl);
      const creations = acls.map((acl) => ({ ...acl, resourcePatternType: acl.patternType }));
      const { results } = await open(call).call(CreateAcls, { creations });
      return { results: results.map((outcome, index) => resultOf(itemOf(acls, index), outcome)) };
    }),
    unary(ACCESS.DeleteAcls, CHANGES_ACLS, async (request, call) => {
      const acls = request.acls.map(wholeAcl);
      const { filterResults } = await open(call).call(DeleteAcls, { filters: acls.map(filterOf) });
      const outcomes = filterResults.map((each) => each.matchingAcls.find(({ errorCode }) => errorCode) ?? each);
      return { results: outcomes.map((outcome, index) => resultOf(itemOf(acls, index), outcome)) };
    }),
  ];
}

/** A field that is left out would make a deletion match anything. */
function wholeAcl(named: Acl): Numbered {
  const acl = numberedAcl(named);
  const isVague = (value: unknown): boolean => value === "" || value === AclOperation.ANY;
  if (acl.patternType !== PatternType.MATCH && !Object.values(acl).some(isVague)) return acl;
  throw invalidRequest(
    `This is not one exact ACL: ${describeAcl(namedAcl(acl))}.`,
    "Give every field, with neither Any nor Match.",
  );
}

function filterOf(acl: Numbered): RequestDraft<typeof DescribeAcls> {
  return {
    resourceTypeFilter: acl.resourceType,
    resourceNameFilter: acl.resourceName || null,
    patternTypeFilter: acl.patternType,
    principalFilter: acl.principal || null,
    hostFilter: acl.host || null,
    operation: acl.operation,
    permissionType: acl.permissionType,
  };
}

function orderOf({
  resourceType,
  resourceName,
  patternType,
  principal,
  host,
  operation,
  permissionType,
}: Numbered): string {
  return JSON.stringify([resourceType, resourceName, patternType, principal, host, operation, permissionType]);
}

function itemOf(acls: readonly Numbered[], index: number): string {
  return describeAcl(namedAcl(acls[index] as Numbered));
}
