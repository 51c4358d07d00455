// Files and lines, as they are written in prompts, replies and links.

/** Lines count from 1. */
export interface Place {
  path: string;
  first?: number;
  last?: number;
}

const MENTION = /(?<=^|[\s(])@(?:"([^"]+)"(:[\d-]+)?|(\S+))/g;
const NAME = String.raw`[\p{L}\p{N}_./-]`;
const FILE = String.raw`${NAME}{0,200}\.\p{L}[\p{L}\p{N}]{0,10}`;
const LINES = String.raw`:\d+(?:[-:]\d+)?`;
/** A file with a line, or one whose underscores Markdown would take for bold. */
const IN_PROSE = new RegExp(
  String.raw`(?<!${NAME}|[:@])(?:${FILE}${LINES}|(?:${NAME}{0,200}/)?__\w{1,60}__(?=[./]\w)${FILE})`,
  "u",
);
const IN_CODE = new RegExp(`^(?:${FILE}${LINES}|${NAME}+/${FILE})$`, "u");

/** Reads `a.py`, `a.py:10`, `a.py:10-12`, `a.py:10:4` and `a.py#L10-L12`. */
export function placeOf(text: string): Place {
  const [, path = "", first, last] = /^([^#]*?)(?:(?::|#L)(\d+)(?:-L?(\d+)|:\d+)?|#.*)?$/.exec(text) ?? [];
  if (!first) return { path };
  const ends = [first, last ?? first].map((line) => Math.max(Number(line), 1));
  return { path, first: Math.min(...ends), last: Math.max(...ends) };
}

export function mentionsIn(text: string): Place[] {
  return [...text.matchAll(MENTION)]
    .map(([, quoted, lines = "", bare = ""]) => {
      const place = placeOf(quoted ? `file${lines}` : bare.replace(/[.,;:!?)]+$/, ""));
      return { ...place, path: quoted ?? place.path };
    })
    .filter(({ path }) => path);
}

/** The first file that a run of prose names. */
export function findFileName(text: string): { index: number; name: string } | undefined {
  const found = IN_PROSE.exec(text);
  return found ? { index: found.index, name: found[0] } : undefined;
}

export function isFileName(code: string): boolean {
  return IN_CODE.test(code);
}
