/** The text of whatever was thrown. A failed dual-stack connect has only a code. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.message.trim() || ((error as NodeJS.ErrnoException).code ?? error.name);
}

/** A request that gets an HTTP error in place of a verdict. */
export class HttpError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}
