// Promise-based timers.

/** Return a promise that resolves after `durationMs`. */
export const waitForDuration = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));
