// ssl.principal.mapping.rules: a list of DEFAULT and RULE:pattern/replacement/[LU]. The first that matches decides.
import type { X509Certificate } from "node:crypto";
import { type Principal, userPrincipal } from "../../network/identity.ts";
import type { ScopedSettings } from "../scoped-settings.ts";
import { subjectNameOf } from "./distinguished-name.ts";

/** Undefined if no rule matches, and then the holder is refused. */
export type PrincipalMapper = (certificate: X509Certificate) => Principal | undefined;

type Rule = (distinguishedName: string) => string | undefined;

const RULE = /\s*(?:(DEFAULT)|RULE:((?:\\.|[^\\/])*)\/((?:\\.|[^\\/])*)\/([LU]?)[^,]*|)\s*(?:,|$)/gy;

/** Java's syntax that JavaScript would accept and read as something else. */
const JAVA_ONLY = /\\[AaEeGHhNPpQRVvXZz]|&&|\[[^\]]*\[/;

export function principalMapperOf(scope: ScopedSettings): PrincipalMapper {
  const wanted = "a list of DEFAULT and RULE:pattern/replacement/[LU], with patterns that need no syntax of Java's own";
  const map = scope.read("ssl.principal.mapping.rules", (settings, key) =>
    settings.parsed<Rule>(key, wanted, parseMappingRules, (name) => name),
  );
  return (certificate) => {
    const name = map(subjectNameOf(certificate));
    return name === undefined ? undefined : userPrincipal(name);
  };
}

/** Undefined if the text is not valid. */
export function parseMappingRules(text: string): Rule | undefined {
  const matches = [...text.matchAll(RULE)];
  if (matches.map(([whole]) => whole).join("") !== text) return undefined;
  const rules = matches.flatMap(([, isDefault, pattern, replacement = "", letterCase = ""]): (Rule | undefined)[] => {
    if (isDefault) return [(name) => name];
    return pattern === undefined ? [] : [ruleOf(pattern, replacement, letterCase)];
  });
  if (rules.includes(undefined)) return undefined;
  return (name) => rules.reduce<string | undefined>((mapped, rule) => mapped ?? rule?.(name), undefined);
}

function ruleOf(javaPattern: string, replacement: string, letterCase: string): Rule | undefined {
  const source = javaPattern.replace(/^(\^?)\(\?i\)/, "$1");
  const flags = source === javaPattern ? "" : "i";
  if (JAVA_ONLY.test(source.replace(/\\[\\[\]]/g, "_"))) return undefined;
  let each: RegExp;
  try {
    each = new RegExp(source, `g${flags}`);
  } catch {
    return undefined;
  }
  const whole = new RegExp(`^(?:${source})$`, flags);
  return (name) => {
    if (!whole.test(name)) return undefined;
    // Kafka replaces every match, so a pattern without anchors can apply twice.
    let mapped = "";
    let end = 0;
    for (const match of name.matchAll(each)) {
      mapped += name.slice(end, match.index) + expand(replacement, match);
      end = match.index + match[0].length;
    }
    mapped += name.slice(end);
    if (letterCase === "") return mapped;
    return letterCase === "L" ? mapped.toLowerCase() : mapped.toUpperCase();
  };
}

/** A reference takes as many digits as still name a group. One that names none is left as it is. */
function expand(replacement: string, match: RegExpExecArray): string {
  const substitute = (text: string, escaped?: string, name?: string, digits = ""): string => {
    if (escaped !== undefined) return escaped;
    if (name !== undefined) return match.groups?.[name] ?? "";
    let length = digits.length;
    while (length > 0 && Number(digits.slice(0, length)) >= match.length) length--;
    return length === 0 ? text : (match[Number(digits.slice(0, length))] ?? "") + digits.slice(length);
  };
  return replacement.replace(/\\(.)|\$\{(\w+)\}|\$(\d+)/g, substitute);
}
