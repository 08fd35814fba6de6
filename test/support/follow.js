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
  let said = '';
  const check = (lost, command) => {
    const excused = ({ held }) => /This ends/.test(said) && (held || !/This ends[^.]*deleted/.test(said));
    const paths = lost.filter((match) => !excused(match)).map(({ path }) => path);
    if (paths.length > 0) throw new Error(`${command}\nended a match without saying so: ${paths}`);
  };
  for (const { text, commands } of steps.filter(({ commands }) => commands.length > 0)) {
    said = text;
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
