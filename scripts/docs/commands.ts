// The command reference, from the tree that `pontoon --help` is made of.
import type { Argument, Command, Option } from "commander";
import { pontoonCommand } from "../../cli/commands.ts";
import { CONNECTION_FLAGS } from "../../cli/remote.ts";
import { code, linkTo, paragraphs, table } from "./markdown.ts";

const CONNECTION_HEADING = "Connection flags";

export async function commandReference(): Promise<string> {
  const verbs = verbsOf(await pontoonCommand());
  const connection = verbs.map(({ options }) => options.filter(isForConnection)).find((all) => all.length > 0) ?? [];
  const index = verbs.map((verb) => [linkTo(pathOf(verb), code(pathOf(verb))), sentence(verb.description())]);
  return paragraphs(
    table(["Command", "Does"], index),
    `## ${CONNECTION_HEADING}`,
    table(["Flag", "Meaning"], connection.map(optionRow)),
    ...verbs.map(describeVerb),
  );
}

function verbsOf(command: Command): Command[] {
  return command.commands.length === 0 ? [command] : command.commands.flatMap(verbsOf);
}

function pathOf(command: Command): string {
  return command.parent?.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}

function isForConnection(option: Option): boolean {
  return option.helpGroupHeading === CONNECTION_FLAGS;
}

function describeVerb(verb: Command): string {
  const own = verb.options.filter((option) => !option.hidden && !isForConnection(option));
  const rows = [
    ...verb.registeredArguments.filter(({ description }) => description).map(argumentRow),
    ...own.map(optionRow),
  ];
  const connects = verb.options.some(isForConnection);
  return paragraphs(
    `## ${pathOf(verb)}`,
    `${sentence(verb.description())}.${connects ? ` It takes the ${linkTo(CONNECTION_HEADING, "connection flags")}.` : ""}`,
    `    pontoon ${pathOf(verb)} ${verb.usage()}`,
    rows.length > 0 ? table(["Argument or flag", "Meaning"], rows) : "",
    examplesOf(verb),
  );
}

function argumentRow(argument: Argument): string[] {
  return [code(argument.name()), sentence(argument.description)];
}

function optionRow({ flags, description, mandatory, argChoices, envVar, ...option }: Option): string[] {
  const fallback = option.defaultValueDescription ?? option.defaultValue;
  const notes = [
    sentence(description),
    mandatory && "Required",
    argChoices && `One of ${argChoices.map(code).join(", ")}`,
    envVar && `Environment: ${code(envVar)}`,
    fallback !== undefined && `Default: ${code(String(fallback))}`,
  ];
  return [code(flags), notes.filter(Boolean).join(". ")];
}

/** Commander keeps the text that follows the help only as a listener, so the help is printed to get it. */
function examplesOf(verb: Command): string {
  let help = "";
  verb.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  const lines = /^Examples:\n((?: {2}.*\n)+)/m.exec(help)?.[1];
  return lines ? `\`\`\`sh\n${lines.replace(/^ {2}/gm, "")}\`\`\`` : "";
}

function sentence(text: string): string {
  return text.replace(/^[a-z]/, (letter) => letter.toUpperCase()).replace(/[<*]/g, "\\$&");
}
