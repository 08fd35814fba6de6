// Runs printed commands as they stand, with players arriving. Each must succeed, and end no match unless its
// step says "This ends".
import { stepsIn } from '../sandbox/index.js';
import { Players } from './players.js';

/** A message's steps, as in the JSON output. A lone step has no number. */
export function parseSteps(message) {
  const [whole, ...numbered] = message.split(/^ *(?=\d+\. )/m);
  return (numbered.length > 0 ? numbered : [whole]).map((text) => ({ text, commands: stepsIn(text) }));
}

/** A command may fail only in the way that its step says. */
async function run(plane, command, text, options) {
  const { code, stderr } = await plane.sh(command, options);
  if (code === 0 || (/It fails on one that has a match/.test(text) && /rejected|test/.test(stderr))) return;
  if (!/If a command fails, repeat it/.test(text)) throw new Error(`${command}\nexited ${code}: ${stderr}`);
  await plane.must(command, options);
}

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
      check(await players.during(command, () => run(plane, command, text, { env })), command);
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
