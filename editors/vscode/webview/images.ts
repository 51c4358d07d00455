import type { Picture } from "../src/common/messages";

/** Providers scale a picture to about this themselves, and refuse one of several megabytes. */
const LONGEST_SIDE = 2000;
const MOST_BASE64 = 2_000_000;
const QUALITY = 0.85;

/** The images among pasted or dropped files. */
export function readImages(files: Iterable<File>): Promise<Picture>[] {
  return [...files]
    .filter(({ type }) => type.startsWith("image/"))
    .map(async (file) => {
      const address = await new Promise<string>((resolve) => {
        const reader = new FileReader();
        reader.onload = () => resolve(reader.result as string);
        reader.readAsDataURL(file);
      });
      return shrunk({ kind: "image", name: file.name, mimeType: file.type, data: dataOf(address) });
    });
}

/** One that cannot be decoded is left for the server to refuse. */
export async function shrunk(picture: Picture): Promise<Picture> {
  const image = new Image();
  // Not `decode()`, which waits for as long as the view is hidden.
  await new Promise((resolve) =>
    Object.assign(image, { onload: resolve, onerror: resolve, src: addressOf(picture) }),
  );
  let scale = Math.min(LONGEST_SIDE / Math.max(image.width, image.height), 1);
  if (!image.width || (scale === 1 && picture.data.length <= MOST_BASE64)) return picture;
  for (; ; scale *= 0.75) {
    const [width, height] = [Math.ceil(image.width * scale), Math.ceil(image.height * scale)];
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const context = canvas.getContext("2d");
    if (!context) return picture;
    context.fillStyle = "white"; // JPEG would make what is transparent black
    context.fillRect(0, 0, width, height);
    context.drawImage(image, 0, 0, width, height);
    const data = dataOf(canvas.toDataURL("image/jpeg", QUALITY));
    if (data.length <= MOST_BASE64) return { ...picture, mimeType: "image/jpeg", data };
  }
}

export function addressOf({ mimeType, data }: Pick<Picture, "mimeType" | "data">): string {
  return `data:${mimeType};base64,${data}`;
}

function dataOf(address: string): string {
  return address.split(",")[1] ?? "";
}
