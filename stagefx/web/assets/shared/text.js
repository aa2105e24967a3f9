// Text formatting.

/** Return `text` with its first character in upper case. */
export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Join the truthy `parts` with middle dots. */
export const joinParts = (...parts) => parts.filter(Boolean).join(" · ");

/** Return `count` followed by `noun`, which is made plural unless `count` is 1. */
export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Return the last component of the POSIX `path`. */
export const getFileName = (path) => path.split("/").pop();
