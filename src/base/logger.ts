import { type LoggerOptions, type Logger as Pino, pino } from "pino";
import { formatLogLine } from "./log-text.ts";

type LogLine = (fields: object, message: string) => void;

/** Values go in the fields, never in the message, so that text from users stays text. */
export interface Logger {
  debug: LogLine;
  info: LogLine;
  warn: LogLine;
  error: LogLine;
  child(fields: object): Logger;
  /** Shared with its children. It can be changed while the process runs. */
  readonly verbosity?: { level: LogLevel };
}

export const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** `auto` is text on a terminal, and JSON anywhere else. */
export const LOG_FORMATS = ["auto", "json", "text"] as const;
export type LogFormat = (typeof LOG_FORMATS)[number];

/** One line an event, on stdout. */
export function createLogger(level: LogLevel, format: LogFormat = "auto"): Logger {
  const { stdout, env } = process;
  const options: LoggerOptions = {
    level: "debug",
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  };
  if (format === "json" || (format === "auto" && !stdout.isTTY)) return filtered(pino(options), { level });
  const inColor = stdout.isTTY && !env["NO_COLOR"];
  return filtered(pino(options, { write: (json) => stdout.write(formatLogLine(json, { inColor })) }), { level });
}

function filtered(all: Pino, verbosity: { level: LogLevel }): Logger {
  const at =
    (level: Exclude<LogLevel, "silent">): LogLine =>
    (fields, message) => {
      if (LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(verbosity.level)) all[level](fields, message);
    };
  const child = (fields: object): Logger => filtered(all.child<never>(fields), verbosity);
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error"), child, verbosity };
}

const ignore = (): void => {};
export const silentLogger: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  child: () => silentLogger,
};
