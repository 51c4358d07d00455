/** Text for a label or a notification, where VS Code would make icons of `$(a)` and links of `[a](b)`. */
export function plain(text: string): string {
  return text.replace(/([$\]])\(/g, "$1\u200a(");
}

const UNITS = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function ago(secondsSince1970: number): string {
  const seconds = Date.now() / 1000 - secondsSince1970;
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
  if (!unit) return "just now";
  return new Intl.RelativeTimeFormat("en", { style: "narrow" }).format(-Math.floor(seconds / length), unit);
}

export function duration(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min` : `${Math.max(Math.floor(seconds), 0)} s`;
}
