//! A POSIX or Bash command line, as the list of simple commands that it may run.

mod builtins;
mod expand;
mod syntax;
mod words;
mod wrappers;

use brush_parser::ast::{
    self, AndOr, AssignmentName, AssignmentValue, BinaryPredicate, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, ExtendedTestExpr as Test, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
    UnaryPredicate,
};
pub(crate) use expand::braces;
use syntax::{ARITHMETIC, DOUBTFUL, Fuel, TOO_DEEP};
use words::Argument;
use wrappers::Inner;

use crate::{Ground, Start, Unknown, Word, unknown_if};

const LONGEST: usize = 128 << 10;
/// Groups, substitutions and wrappers, one inside another.
const DEEPEST: usize = 24;
/// What a word costs each time that a command is given it.
const FUEL_PER_WORD: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// Empty for a bare assignment or redirection, and for a loop's variable.
    pub program: String,
    pub args: Vec<Word>,
    /// Each name once.
    pub env: Vec<(String, Word)>,
    pub reads: Vec<File>,
    pub writes: Vec<File>,
    /// Where a relative path among its words starts.
    pub start: Start,
}

/// The file of a redirection, which a group opens before any `cd` inside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub name: Word,
    pub start: Start,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Alone,
    /// It stood in `$( )`.
    Enclosed,
}

struct Reader<'g> {
    ground: Ground<'g>,
    commands: Vec<Command>,
    /// The assignments and files that the enclosing groups and wrappers hand down.
    inherited: Command,
    start: Start,
    /// How many times this shell may have changed its folder.
    moves: usize,
    /// The shell may lack what Bash adds.
    is_posix: bool,
    depth: usize,
    fuel: Fuel,
}

/// A command comes before those that it substitutes or wraps.
pub fn read(text: &str, start: &Start, ground: Ground<'_>) -> Result<Vec<Command>, Unknown> {
    unknown_if(text.len() > LONGEST, "the command line is longer than 128 KiB")?;
    let mut reader = Reader {
        ground,
        commands: Vec::new(),
        inherited: Command::default(),
        start: start.clone(),
        moves: 0,
        is_posix: false,
        depth: 0,
        fuel: Fuel::FULL,
    };
    reader.script(text, Script::Alone)?;
    Ok(reader.commands)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Command {
    fn assign(&mut self, (name, value): (String, Word)) -> Result<(), Unknown> {
        builtins::check_variable(&name)?;
        unknown_if(self.env.len() > 256, TOO_DEEP.0)?;
        self.env.retain(|(other, _)| *other != name);
        self.env.push((name, value));
        Ok(())
    }

    /// A rule on what is read must not miss a variable that comes in as text.
    fn feed(&mut self, is_known: bool) {
        self.reads.extend((!is_known).then(|| File { name: Word::Several, start: self.start.clone() }));
    }

    fn size(&self) -> usize {
        let files = self.reads.iter().chain(&self.writes).map(|file| &file.name);
        let words = self.args.iter().chain(self.env.iter().map(|(_, value)| value)).chain(files);
        let names = self.env.iter().map(|(name, _)| name.len());
        words.map(|word| FUEL_PER_WORD + word.known().map_or(0, str::len)).chain(names).sum()
    }
}

impl Reader<'_> {
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Unknown>) -> Result<T, Unknown> {
        unknown_if(self.depth >= DEEPEST, TOO_DEEP.0)?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// What another process does to its folder stays with it.
    fn apart(&mut self, read: impl FnOnce(&mut Self) -> Result<(), Unknown>) -> Result<(), Unknown> {
        let outer = (self.start.clone(), self.moves, self.is_posix);
        self.nested(read)?;
        (self.start, self.moves, self.is_posix) = outer;
        Ok(())
    }

    fn lose_the_way(&mut self) {
        (self.start, self.moves) = (Start::Unknown, self.moves + 1);
    }

    /// Lists a command with what it inherits, and gives its place.
    fn begin(&mut self) -> Result<usize, Unknown> {
        self.fuel.spend(FUEL_PER_WORD + self.inherited.size())?;
        self.commands.push(Command { start: self.start.clone(), ..self.inherited.clone() });
        Ok(self.commands.len() - 1)
    }

    fn script(&mut self, text: &str, script: Script) -> Result<(), Unknown> {
        let program = syntax::program(text, script == Script::Enclosed, &mut self.fuel)?;
        self.apart(|reader| program.complete_commands.iter().try_for_each(|list| reader.list(list)))
    }

    fn list(&mut self, list: &ast::CompoundList) -> Result<(), Unknown> {
        list.0.iter().try_for_each(|item| self.chain(&item.0))
    }

    /// Only what `&&` joins to a `cd` surely runs in its folder.
    fn chain(&mut self, chain: &ast::AndOrList) -> Result<(), Unknown> {
        let moves = self.moves;
        let mut entered = self.pipeline(&chain.first)?;
        for link in &chain.additional {
            match (link, entered.take()) {
                (AndOr::And(next), folder) => {
                    self.start = folder.unwrap_or(self.start.clone());
                    entered = self.pipeline(next)?;
                }
                (AndOr::Or(next), _) => {
                    if self.moves != moves {
                        self.lose_the_way();
                    }
                    self.pipeline(next)?;
                }
            }
        }
        if self.moves != moves {
            self.lose_the_way();
        }
        Ok(())
    }

    /// Gives the folder that the shell is in if this succeeds, where it is a plain `cd`.
    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Result<Option<Start>, Unknown> {
        let timer = pipeline.timed.as_ref().map(|_| self.begin()).transpose()?;
        let (start, mut entered) = (self.start.clone(), None);
        for command in &pipeline.seq {
            // Each part starts where the pipeline does. Some shells run the last one themselves.
            self.start = start.clone();
            entered = self.command(command)?;
        }
        if let Some(at) = timer {
            let timed = self.commands.get(at + 1).into_iter();
            let words = timed
                .flat_map(|timed| [Word::Known(timed.program.clone())].into_iter().chain(timed.args.clone()));
            self.commands[at].args = words.collect();
            self.commands[at].program = "time".to_owned();
        }
        Ok(entered.filter(|_| pipeline.seq.len() == 1 && !pipeline.bang && timer.is_none()))
    }

    fn command(&mut self, command: &ast::Command) -> Result<Option<Start>, Unknown> {
        match command {
            ast::Command::Simple(simple) => return self.simple(simple),
            ast::Command::Compound(compound, redirects) => {
                self.group(redirects, |reader| reader.compound(compound))?
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.group(redirects, |reader| reader.test(&test.expr))?
            }
            ast::Command::Function(_) => return Err(Unknown("the command line defines a function")),
        }
        Ok(None)
    }

    fn group(
        &mut self,
        redirects: &Option<ast::RedirectList>,
        read: impl FnOnce(&mut Self) -> Result<(), Unknown>,
    ) -> Result<(), Unknown> {
        let Some(redirects) = redirects else { return self.nested(read) };
        self.fuel.spend(self.inherited.size())?;
        let mut inherited = self.inherited.clone();
        redirects.0.iter().try_for_each(|redirect| self.redirect(redirect, &mut inherited))?;
        let (outer, first) = (std::mem::replace(&mut self.inherited, inherited), self.commands.len());
        self.nested(read)?;
        if self.commands.len() == first {
            self.begin()?;
        }
        self.inherited = outer;
        Ok(())
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Result<(), Unknown> {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.apart(|reader| reader.list(&subshell.list)),
            CompoundCommand::IfClause(clause) => {
                let others = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(others)
                    .try_for_each(|list| self.list(list))
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value.value)?;
                clause.cases.iter().try_for_each(|case| {
                    case.patterns.iter().try_for_each(|pattern| self.word(&pattern.value).map(drop))?;
                    case.cmd.iter().try_for_each(|list| self.list(list))
                })
            }
            CompoundCommand::ForClause(clause) => {
                let at = self.begin()?;
                self.commands[at].assign((clause.variable_name.clone(), Word::Unknown))?;
                clause
                    .values
                    .iter()
                    .flatten()
                    .try_for_each(|value| self.words(&value.value, &mut Vec::new()))?;
                self.repeatedly(&[&clause.body.list])
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.repeatedly(&[&clause.0, &clause.1.list])
            }
            CompoundCommand::Arithmetic(_) | CompoundCommand::ArithmeticForClause(_) => Err(ARITHMETIC),
            CompoundCommand::Coprocess(_) => Err(Unknown("the command line starts a coprocess")),
        }
    }

    /// A `cd` in a loop moves what stands before it, the next time round.
    fn repeatedly(&mut self, lists: &[&ast::CompoundList]) -> Result<(), Unknown> {
        let (first, start) = (self.commands.len(), self.start.clone());
        lists.iter().try_for_each(|list| self.list(list))?;
        if self.start != start {
            self.commands.truncate(first);
            lists.iter().try_for_each(|list| self.list(list))?;
        }
        Ok(())
    }

    /// `[[` is listed as `[` is, with its operands.
    fn test(&mut self, test: &Test) -> Result<(), Unknown> {
        use BinaryPredicate as B;
        unknown_if(self.is_posix, DOUBTFUL.0)?;
        let (at, mut tests) = (self.begin()?, vec![test]);
        self.commands[at].program = "[[".to_owned();
        while let Some(test) = tests.pop() {
            let (operands, are_worked_out) = match test {
                Test::And(left, right) | Test::Or(left, right) => {
                    tests.extend([&**right, &**left]);
                    continue;
                }
                Test::Not(inner) | Test::Parenthesized(inner) => {
                    tests.push(inner);
                    continue;
                }
                Test::UnaryTest(predicate, operand) => (
                    vec![operand],
                    matches!(
                        predicate,
                        UnaryPredicate::ShellVariableIsSetAndAssigned
                            | UnaryPredicate::ShellVariableIsSetAndNameRef
                    ),
                ),
                Test::BinaryTest(predicate, left, right) => (
                    vec![left, right],
                    matches!(
                        predicate,
                        B::ArithmeticEqualTo
                            | B::ArithmeticNotEqualTo
                            | B::ArithmeticLessThan
                            | B::ArithmeticLessThanOrEqualTo
                            | B::ArithmeticGreaterThan
                            | B::ArithmeticGreaterThanOrEqualTo
                    ),
                ),
            };
            for operand in operands {
                let is_number = operand.value == "$?" || operand.value.parse::<i64>().is_ok();
                unknown_if(are_worked_out && !is_number, ARITHMETIC.0)?;
                let word = self.word(&operand.value)?.word;
                self.commands[at].args.push(word);
            }
        }
        Ok(())
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) -> Result<Option<Start>, Unknown> {
        let at = self.begin()?;
        let (mut command, mut words) = (std::mem::take(&mut self.commands[at]), Vec::new());
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, written) => {
                    let assignment = self.assignment(assignment, written)?.assignment();
                    command.assign(assignment.ok_or(DOUBTFUL)?)?;
                }
                other => self.item(other, &mut command, &mut words)?,
            }
        }
        let name = simple.word_or_name.as_ref().map(|name| name.value.as_str());
        // Bash reads on to the bracket that closes a subscript, past any space.
        let is_subscript = |name: &str| name.split_once('[').is_some_and(|(name, _)| is_name(name));
        unknown_if(name.is_some_and(is_subscript), DOUBTFUL.0)?;
        name.iter().try_for_each(|name| self.words(name, &mut words))?;
        let mut is_backgrounded = false;
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            // To a POSIX shell `&>` is `&` and `>`, so a word after it starts another command.
            unknown_if(is_backgrounded && !matches!(item, Item::IoRedirect(_)), DOUBTFUL.0)?;
            is_backgrounded |= matches!(item, Item::IoRedirect(IoRedirect::OutputAndError(..)));
            match item {
                Item::AssignmentWord(assignment, written) if name.is_some_and(builtins::declares) => {
                    unknown_if(expand::has_braces(&written.value), DOUBTFUL.0)?;
                    words.push(self.assignment(assignment, written)?);
                }
                other => self.item(other, &mut command, &mut words)?,
            }
        }
        self.commands[at] = command;
        self.run(at, &words)
    }

    /// The whole of `NAME=VALUE`.
    fn assignment(&mut self, assignment: &ast::Assignment, written: &ast::Word) -> Result<Argument, Unknown> {
        let AssignmentName::VariableName(name) = &assignment.name else { return Err(ARITHMETIC) };
        let AssignmentValue::Array(members) = &assignment.value else { return self.word(&written.value) };
        for (index, member) in members {
            unknown_if(index.is_some() || member.value.starts_with('['), ARITHMETIC.0)?;
            self.words(&member.value, &mut Vec::new())?;
        }
        Ok(Argument { word: Word::Unknown, start: format!("{name}=") })
    }

    fn item(&mut self, item: &Item, command: &mut Command, words: &mut Vec<Argument>) -> Result<(), Unknown> {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect, command),
            Item::Word(word) | Item::AssignmentWord(_, word) => self.words(&word.value, words),
            Item::ProcessSubstitution(_, subshell) => {
                words.push(Argument { word: Word::Unknown, start: "/".to_owned() });
                self.apart(|reader| reader.list(&subshell.list))
            }
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect, command: &mut Command) -> Result<(), Unknown> {
        use IoFileRedirectKind as Kind;
        let (kind, target) = match redirect {
            IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                let is_known = self.here_document(&here.doc.value)?;
                command.feed(is_known);
                return Ok(());
            }
            IoRedirect::HereDocument(..) | IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => {
                return Ok(());
            }
            IoRedirect::HereString(_, word) => {
                let is_known = self.word(&word.value)?.known().is_some();
                command.feed(is_known);
                return Ok(());
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                return self.apart(|reader| reader.list(&subshell.list));
            }
            IoRedirect::File(
                _,
                kind,
                IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word),
            ) => (kind, word),
            IoRedirect::OutputAndError(..) if self.is_posix => return Err(DOUBTFUL),
            IoRedirect::OutputAndError(word, _) => (&Kind::Write, word),
        };
        let mut words = Vec::new();
        self.words(&target.value, &mut words)?;
        let name = match &words[..] {
            // A POSIX shell matches no files here.
            [only] if only.known().is_some() && !target.value.contains(['*', '?', '[']) => only.word.clone(),
            [only] if only.known().is_some_and(|name| name.contains(['*', '?', '['])) => only.word.clone(),
            _ => Word::Unknown,
        };
        if matches!(kind, Kind::DuplicateInput | Kind::DuplicateOutput) {
            let is_descriptor =
                |name: &str| name.strip_suffix('-').unwrap_or(name).bytes().all(|b| b.is_ascii_digit());
            if name.known().is_some_and(is_descriptor) {
                return Ok(());
            }
            // Bash expands the word after `>&` a second time, and ends it after a leading `-`.
            let is_plain = |name: &str| !name.starts_with('-') && words::is_plain(name);
            unknown_if(!name.known().is_some_and(is_plain), DOUBTFUL.0)?;
        }
        let file = File { name, start: self.start.clone() };
        match kind {
            Kind::Read | Kind::DuplicateInput => command.reads.push(file),
            Kind::Write | Kind::Append | Kind::Clobber | Kind::DuplicateOutput => command.writes.push(file),
            Kind::ReadAndWrite => {
                command.reads.push(file.clone());
                command.writes.push(file);
            }
        }
        Ok(())
    }

    /// Gives the command at this place its words, and lists what it runs in turn.
    fn run(&mut self, at: usize, words: &[Argument]) -> Result<Option<Start>, Unknown> {
        let Some((program, args)) = words.split_first() else { return Ok(None) };
        // It might be `eval`, so nothing at all is known.
        let program =
            program.known().ok_or(Unknown("a program's name is known only when the command line runs"))?;
        let is_keyword =
            matches!(program, "" | "!" | "{" | "[[" | "coproc" | "if" | "for" | "while" | "until" | "case");
        unknown_if(is_keyword || program.starts_with(['-', '=']), DOUBTFUL.0)?;
        builtins::check(program, args)?;

        let command = &mut self.commands[at];
        (command.program, command.args) =
            (program.to_owned(), args.iter().map(|arg| arg.word.clone()).collect());
        if builtins::declares(program) {
            args.iter()
                .filter_map(Argument::assignment)
                .try_for_each(|assignment| command.assign(assignment))?;
        }
        self.fuel.spend(command.size())?;
        for inner in wrappers::inner(program, args)? {
            let handed_down =
                Command { program: String::new(), args: Vec::new(), ..self.commands[at].clone() };
            let outer = std::mem::replace(&mut self.inherited, handed_down);
            self.wrapped(inner)?;
            self.inherited = outer;
        }
        if !matches!(program, "cd" | "chdir" | "pushd" | "popd") {
            return Ok(None);
        }
        let folder = match (program, args) {
            ("cd", [folder]) => {
                folder.known().filter(|folder| !folder.is_empty() && !folder.starts_with(['-', '+']))
            }
            _ => None,
        };
        let entered =
            folder.and_then(|folder| self.start.join(folder).ok()).filter(|folder| folder.len() <= 4096);
        self.lose_the_way();
        Ok(entered.map(|folder| Start::Folder(folder.into())))
    }

    fn wrapped(&mut self, inner: Inner) -> Result<(), Unknown> {
        match inner {
            Inner::Script { text, is_posix } => self.apart(|reader| {
                reader.is_posix = is_posix;
                reader.script(&text, Script::Alone)
            }),
            Inner::Command { words, env, is_elsewhere } => {
                let run = |reader: &mut Self| {
                    if is_elsewhere {
                        reader.lose_the_way();
                    }
                    let at = reader.begin()?;
                    env.into_iter().try_for_each(|assignment| reader.commands[at].assign(assignment))?;
                    reader.run(at, &words).map(drop)
                };
                // `command cd` moves this shell.
                if is_elsewhere { self.apart(run) } else { self.nested(run) }
            }
        }
    }
}
