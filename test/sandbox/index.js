import { ControlPlane } from './control-plane.js';
import { Guard } from './guard.js';
import { AgonesStandIn } from './agones/stand-in.js';

/** A control plane, with the Agones stand-in and the guard ready to be installed. It ends with `t`, if given. */
export async function startSandbox(t, options) {
  const plane = new ControlPlane();
  const agones = new AgonesStandIn(plane);
  plane.agones = agones;
  const guard = new Guard(plane);
  const stop = async () => {
    await Promise.all([guard.stop(), plane.stop()]);
    await agones.stop();
  };
  t?.teardown(stop);
  await plane.start(options).catch(async (error) => {
    await stop();
    throw error;
  });
  return { plane, api: plane.api, agones, guard, stop };
}

/** The commands in a message, in order. */
export const commandsIn = (text) =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => /^(kubectl|helm) /.test(line));

/** The same, without the override that ends a denial. */
export const stepsIn = (text) => commandsIn(text.split(/^To \w+ (?:it )?anyway/m)[0]);
