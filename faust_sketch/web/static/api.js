const PATIENCE_MS = 30_000;

/** Ask the worker, leaving out parameters that are null. A `message` is posted. */
export async function ask(path, parameters = {}, message = null) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
  // Against `location`, which unlike the document's own address never holds a password.
  const url = new URL(`api/${path}?${query}`, location.origin + location.pathname);
  const post = message && { method: "POST", body: JSON.stringify(message) };
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS), ...post }).catch(() => {
    throw new Error("the worker does not answer");
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `the worker answers ${response.status} ${response.statusText}`);
}
