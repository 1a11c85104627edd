// The network's tables, from the text that `_report/live_network.py` packs them into.

export async function unpackNetwork({ sizes, parents, packed }) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const lengths = parents.map((group, node) => group.reduce((n, p) => n * sizes[p], sizes[node]));
  const count = lengths.reduce((a, b) => a + b);
  const bytes = new Uint8Array(8 * count);
  const kept = planes.length / count;
  for (let plane = 0; plane < kept; plane++) {
    for (let i = 0; i < count; i++) bytes[8 * i + 8 - kept + plane] = planes[plane * count + i];
  }
  let end = 0;
  const tables = lengths.map((length) => {
    end += length;
    return new Float64Array(bytes.buffer, 8 * (end - length), length);
  });
  return { sizes, parents, tables, target: sizes.length - 1 };
}
