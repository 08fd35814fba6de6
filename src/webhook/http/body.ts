// Takes in a JSON body within the limits.
import type { IncomingMessage } from 'node:http';
import { HttpError, messageOf } from '../../errors.js';
import { LIMITS } from './limits.js';

const tooLarge = (): HttpError =>
  new HttpError(413, `the body is larger than the limit of ${LIMITS.bodyBytes} bytes`);

/** Fastify limits one body. This also limits their sum, which is what the pod's memory has to hold. */
export class BodyReader {
  private arriving = 0;

  read(request: IncomingMessage): Promise<Buffer> {
    if (Number(request.headers['content-length']) > LIMITS.bodyBytes) return Promise.reject(tooLarge());
    return new Promise((resolve, reject) => {
      let chunks: Buffer[] = [];
      let size = 0;
      const finish = (refusal?: HttpError): void => {
        request.off('data', take);
        if (refusal) reject(refusal);
        else resolve(Buffer.concat(chunks));
        this.arriving -= size;
        [chunks, size] = [[], 0];
      };
      const take = (chunk: Buffer): void => {
        chunks.push(chunk);
        size += chunk.length;
        this.arriving += chunk.length;
        if (size > LIMITS.bodyBytes) finish(tooLarge());
        else if (size > LIMITS.smallBodyBytes && this.arriving > LIMITS.arrivingBytes) {
          finish(
            new HttpError(503, `more than the limit of ${LIMITS.arrivingBytes} bytes are arriving at once`),
          );
        }
      };
      request.on('data', take).on('end', finish);
      request.on('error', () =>
        finish(new HttpError(400, 'the sender stopped before the body was complete')),
      );
    });
  }
}

const utf8 = new TextDecoder();

/** JSON.parse makes `__proto__` a plain key, which a Fleet may well have. Fastify's parser refuses it. */
export function parseJson(body: Buffer): unknown {
  if (body.length > LIMITS.depth) checkShape(body);
  try {
    return JSON.parse(utf8.decode(body));
  } catch (error) {
    throw new HttpError(400, `the body is not JSON: ${messageOf(error)}`);
  }
}

const [QUOTE, BACKSLASH, OPEN_LIST, OPEN_MAP, CLOSE_LIST, CLOSE_MAP] = Buffer.from('"\\[{]}');

function checkShape(body: Buffer): void {
  let depth = 0;
  let containers = 0;
  for (let at = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) {
      for (at++; at < body.length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++;
    } else if (byte === CLOSE_LIST || byte === CLOSE_MAP) {
      depth--;
    } else if (byte === OPEN_LIST || byte === OPEN_MAP) {
      if (++depth > LIMITS.depth) {
        throw new HttpError(400, `the body is nested deeper than the limit of ${LIMITS.depth}`);
      }
      if (++containers > LIMITS.containers)
        throw new HttpError(
          413,
          `the body holds more than the limit of ${LIMITS.containers} lists and objects`,
        );
    }
  }
}
