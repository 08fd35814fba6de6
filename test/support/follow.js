// Runs printed commands as they stand, with players arriving. Each must succeed, and end no match unless its
// step says "This ends".
import { stepsIn } from '../sandbox/index.js';
import { Players } from './players.js';

/** A message's numbered steps, as in the JSON output. */
export const parseSteps = (message) =>
  message
    .split(/^ *(?=\d+\. )/m)
    .slice(1)
    .map((text) => ({ text, commands: stepsIn(text) }));

export async function runSteps(plane, steps, { env } = {}) {
  const players = await new Players(plane.api).join();
  let mayEnd = false;
  const check = (lost, command) => {
    if (lost.length > 0 && !mayEnd) throw new Error(`${command}\nended a match without saying so: ${lost}`);
  };
  for (const { text, commands } of steps.filter(({ commands }) => commands.length > 0)) {
    mayEnd = /This ends/.test(text);
    for (const command of commands)
      check(await players.during(command, () => plane.must(command, { env })), command);
  }
  await plane.agones.catchUp();
  check(await players.cutShort(), 'the last command');
  await players.leave();
}

export const follow = (plane, message, options) => runSteps(plane, parseSteps(message), options);

export const repair = (plane, ...findings) =>
  runSteps(
    plane,
    findings.flatMap(({ steps }) => steps),
  );
