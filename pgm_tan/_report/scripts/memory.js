// What the reader has entered, kept for as long as the tab is open, so that a reload loses none.

/** Keep what `current` gives when the page is left. Returns what was kept the last time. */
export function remember(name, current) {
  // Another report may come to have this address, and its script or its data will differ.
  const key = `${name} ${location.pathname} ${document.getElementById("data").text.length}`;
  try {
    const kept = sessionStorage;
    addEventListener("pagehide", () => kept.setItem(key, JSON.stringify(current())));
    return JSON.parse(kept.getItem(key));
  } catch {
    return null; // a browser may deny a local file its storage
  }
}
