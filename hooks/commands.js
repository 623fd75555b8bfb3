// Answer typed slash commands without the "blocked by hook" heading, and ask Orrery's questions in
// the client's own dialog. Everything else, and every client without modules, uses hooks.json.

async function send($, line) {
  const [, name, args] = line.match(/^\/(\S+) ?(.*)$/s)
  const folder = await $.session.root()
  const payload = {
    hook_event_name: 'UserPromptExpansion',
    session_id: await $.session.id(),
    cwd: folder,
    command_name: name,
    command_args: args,
    from_module: true,
  }
  const { stdout } = await $.process.run(['/bin/sh', `${$.plugin.root}/hooks/run`], {
    stdin: JSON.stringify(payload),
    env: { CLAUDE_PROJECT_DIR: folder, CLAUDE_CODE_SESSION_ATTENDED: '1' },
    timeoutMs: 60_000,
  })
  return stdout ? JSON.parse(stdout) : {}
}

// Returns the command that an answer stands for. Ids that stay unticked are added to `unticked`.
function commandFor({ options, for_own_words: ownWords, for_ticked: ticking }, answer, unticked) {
  if (!ticking) {
    const chosen = options.find(option => option.label === answer)
    return chosen ? chosen.command : ownWords && answer && `${ownWords} ${answer}`
  }
  const idsOf = some => [...new Set(some.flatMap(option => option.command.split(' ')))]
  const labels = answer.split(', ')
  const ticked = idsOf(options.filter(option => labels.includes(option.label)))
  unticked.push(...idsOf(options).filter(id => !ticked.includes(id)))
  return ticked.length && `${ticking} ${ticked.join(' ')}`
}

// The client throws both on Esc and when no box was ticked, and only its message tells them apart.
const emptyOrEscaped = error => (/did not answer/.test(error.message) ? '' : null)

// Puts the questions, and adds what the answers led to. Esc ends that, and makes it return false.
async function ask($, questions, outcomes, unticked) {
  while (questions.length) {
    const question = questions.shift()
    const form = {
      options: question.options.map(option => option.label),
      multiSelect: Boolean(question.for_ticked),
      header: 'Orrery',
    }
    const answer = await $.ui.ask(question.text, form).catch(emptyOrEscaped)
    if (answer === null) return false
    const command = commandFor(question, answer, unticked)
    if (!command) continue
    const reply = await send($, command)
    if (reply.questions?.length) questions.unshift(...reply.questions)
    else outcomes.push(reply.reason)
  }
  return true
}

// Returns what to show. A review may close with questions that depend on its answers.
async function converse($, command, reply) {
  const outcomes = []
  const unticked = []
  const isFinished = await ask($, reply.questions ?? [], outcomes, unticked)
  if (!outcomes.length) outcomes.push(reply.reason)
  if (/memory_(review|approve)$/.test(command)) {
    const closing = await send($, `/memory_review --closing ${unticked.join(' ')}`)
    if (!isFinished || !(await ask($, closing.questions ?? [], outcomes, []))) {
      outcomes.push(closing.reason)
    }
  }
  return outcomes.filter(Boolean).join('\n')
}

export const register = on => {
  on('command.run', async ($, event, next) => {
    // Only what a person typed counts: a model can schedule a command, or start a client itself.
    if (!event.command.startsWith('orrery:memory_') || event.origin.kind !== 'composer') {
      return next(event)
    }
    const reply = await send($, `/${event.command} ${event.args}`)
    if (reply.reason === undefined) return next(event)
    return { text: await converse($, event.command, reply), isTextDisplayOnly: true }
  })
}
