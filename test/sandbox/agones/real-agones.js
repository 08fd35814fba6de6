// Agones's own `controller` and `extensions`, from the folder AGONES_BIN, in place of the stand-in's.
// docs/contributing/testing.md says what those programs must be like.
import { openSync } from 'node:fs';
import path from 'node:path';
import { cleanEnv, start } from '../processes.js';

export const AGONES_BIN = process.env.AGONES_BIN;
if (AGONES_BIN && !process.env.AGONES_INSTALL_YAML)
  throw new Error("AGONES_BIN needs Agones's real CRDs: set AGONES_INSTALL_YAML too");

export class RealProgram {
  #child;

  static controller = (plane) => new RealProgram(plane, 'controller', ['--min-port=7000', '--max-port=7999']);

  static extensions(plane, port, { cert, key }) {
    const files = [plane.write(`${port}/server.crt`, cert), plane.write(`${port}/server.key`, key)];
    const args = [
      `--webhook-port=${port}`,
      '--http-port=0',
      `--cert-file=${files[0]}`,
      `--key-file=${files[1]}`,
    ];
    return Object.assign(new RealProgram(plane, 'extensions', args, { TLS_DIR: path.dirname(files[0]) }), {
      port,
    });
  }

  constructor(plane, name, args, env = {}) {
    Object.assign(this, { plane, name, args, env });
  }

  /** Runs it as `user`, or stops it if there is none. Says whether that changed anything. */
  async runAs(user) {
    if (Boolean(user) === Boolean(this.#child?.running())) return false;
    if (!user) return Boolean(await this.#child.end());
    const [, , namespace, account] = user.split(':');
    const token = await this.plane.tokenFor(namespace, account);
    const kubeconfig = this.plane.writeKubeconfig(`${namespace}-${this.name}`, { token });
    const log = openSync(path.join(this.plane.folder, `${this.name}.log`), 'a');
    const common = [`--kubeconfig=${kubeconfig}`, '--cloud-product=generic', '--prometheus-exporter=false'];
    this.#child = start(path.join(AGONES_BIN, this.name), [...common, ...this.args], {
      stdio: ['ignore', log, log],
      env: { ...cleanEnv, ...this.env },
    });
    return true;
  }
}
