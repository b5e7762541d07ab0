//! The part of a POSIX shell's grammar that runbooks use: quotes, comments, continuation lines,
//! variables, and the operators between commands. Nothing here is ever given to a real shell.

use std::collections::BTreeMap;

use crate::input::Problem;
use crate::kafka_io::capture::pattern;

/// The remedy for whatever takes a real shell.
pub(crate) const USE_SERVE: &str = "`brokersim serve` runs any script, with the real tools";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    /// A word as it was typed, with its quotes and variables.
    Word(String),
    Operator(&'static str),
}

/// Longer ones first. A line end outside quotes is read as `;`.
const OPERATORS: &[&str] = &["2>&1", "2>>", "2>", "&&", "||", "<<-", "<<", ">>", "&>", ">", "<", "|", ";", "&"];

/// What keeps a line from being complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unfinished {
    Quote(char),
    /// It ends with a backslash, or with an operator that needs a command after it.
    Continued,
}

impl From<Unfinished> for Problem {
    fn from(unfinished: Unfinished) -> Self {
        match unfinished {
            Unfinished::Quote(quote) => {
                Self::new(format!("a quote ({quote}) is never closed"), "close it, or remove it")
            }
            Unfinished::Continued => Self::new("the line is continued, but nothing follows", "remove its last sign"),
        }
    }
}

/// `text` without what web pages and editors do to a command: curly quotes, odd spaces, colour.
pub(crate) fn straighten(text: &str) -> String {
    let text = pattern!(r"\r|\x1b\[[0-9;?]*[A-Za-z]|[\p{Cf}\x00\x1a]").replace_all(text, "");
    let plain = |c: char| match c {
        '“' | '”' | '„' => '"',
        '‘' | '’' => '\'',
        _ if c.is_whitespace() && !c.is_ascii() => ' ',
        _ => c,
    };
    text.chars().map(plain).collect()
}

pub(crate) fn tokens(line: &str) -> Result<Vec<Token>, Unfinished> {
    let (mut tokens, mut word, mut rest) = (Vec::new(), String::new(), line);
    while let Some(next) = rest.chars().next() {
        let operator = OPERATORS.iter().find(|sign| rest.starts_with(**sign) && (next != '2' || word.is_empty()));
        if operator.is_some() || next.is_ascii_whitespace() {
            tokens.extend((!word.is_empty()).then(|| Token::Word(std::mem::take(&mut word))));
        }
        let length = match (next, operator) {
            (_, Some(sign)) => {
                tokens.push(Token::Operator(sign));
                sign.len()
            }
            ('\n', _) if matches!(tokens.last(), Some(Token::Word(_))) => {
                tokens.push(Token::Operator(";"));
                1
            }
            _ if next.is_ascii_whitespace() => 1,
            ('#', _) if word.is_empty() => rest.find('\n').unwrap_or(rest.len()),
            ('\\', _) => escape(rest, &mut word)?,
            _ => {
                let length = if "'\"".contains(next) { quoted_length(rest, next)? } else { next.len_utf8() };
                word += &rest[..length];
                length
            }
        };
        rest = &rest[length..];
    }
    tokens.extend((!word.is_empty()).then_some(Token::Word(word)));
    match tokens.last() {
        Some(Token::Operator("|" | "&&" | "||")) => Err(Unfinished::Continued),
        _ => Ok(tokens),
    }
}

/// Takes the backslash that `rest` starts with, and gives the length of what it covers.
fn escape(rest: &str, word: &mut String) -> Result<usize, Unfinished> {
    let after_blanks = rest[1..].trim_start_matches([' ', '\t']);
    match rest[1..].chars().next() {
        _ if after_blanks.is_empty() => Err(Unfinished::Continued),
        _ if after_blanks.starts_with('\n') => Ok(rest.len() - after_blanks.len() + 1),
        // Continuation lines that have been run together into one.
        Some(' ') if word.is_empty() || after_blanks.starts_with("--") => Ok(1),
        escaped => {
            let length = 1 + escaped.map_or(0, char::len_utf8);
            *word += &rest[..length];
            Ok(length)
        }
    }
}

fn quoted_length(rest: &str, quote: char) -> Result<usize, Unfinished> {
    let mut letters = rest.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return Ok(at + 1);
        }
        if letter == '\\' && quote == '"' {
            letters.next();
        }
    }
    Err(Unfinished::Quote(quote))
}

/// The values of shell variables. The environment is never read.
#[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize)]
pub(crate) struct Variables(BTreeMap<String, String>);

/// A value that doubles on each line of a script would otherwise fill the memory.
const LONGEST_EXPANSION: usize = 64 << 20;

impl Variables {
    pub fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), value.to_owned());
    }

    /// The words that one typed word stands for. A variable that is not set stays as it is written.
    pub fn words(&self, typed: &str) -> Result<Vec<String>, Problem> {
        let splits = assignment(typed).is_none();
        let (mut text, mut quote, mut rest) = (String::new(), None, typed);
        while let Some(next) = rest.chars().next() {
            let mut length = next.len_utf8();
            match (next, quote) {
                ('$' | '`', None | Some('"')) => {
                    if let Some((value, used)) = self.substitute(rest)? {
                        text.extend(value.chars().flat_map(|letter| protect(letter, quote, splits)).flatten());
                        check_length(&text)?;
                        rest = &rest[used..];
                        continue;
                    }
                }
                ('\\', None | Some('"')) => length += rest[1..].chars().next().map_or(0, char::len_utf8),
                ('\'' | '"', None) => quote = Some(next),
                _ if quote == Some(next) => quote = None,
                _ => {}
            }
            text += &rest[..length];
            rest = &rest[length..];
        }
        shlex::split(&text).ok_or_else(|| Unfinished::Quote(quote.unwrap_or('"')).into())
    }

    /// The body of a here-document, with its variables filled in.
    pub fn fill(&self, body: &str) -> Result<String, Problem> {
        let (mut text, mut rest) = (String::new(), body);
        while let Some(at) = rest.find(['$', '`']) {
            let (value, used) = self.substitute(&rest[at..])?.unwrap_or(("$", 1));
            text.extend([&rest[..at], value]);
            check_length(&text)?;
            rest = &rest[at + used..];
        }
        Ok(text + rest)
    }

    /// The value of the variable that `rest` starts with, if it has one, and the length of its name.
    fn substitute<'a>(&'a self, rest: &'a str) -> Result<Option<(&'a str, usize)>, Problem> {
        if rest.starts_with("$(") || rest.starts_with('`') {
            let remedy = format!("run that command by itself, and write its result here; {USE_SERVE}");
            return Err(Problem::new("this shell does not substitute the output of commands", remedy));
        }
        let Some(found) = pattern!(r"^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?-([^}]*)|:?\?[^}]*)?\})").captures(rest)
        else {
            return Ok(None);
        };
        let value = found.get(1).or(found.get(2)).and_then(|name| self.0.get(name.as_str()));
        let default = found.get(3).map(|default| default.as_str());
        Ok(value.map(String::as_str).or(default).map(|value| (value, found[0].len())))
    }
}

fn check_length(text: &str) -> Result<(), Problem> {
    if text.len() <= LONGEST_EXPANSION {
        return Ok(());
    }
    Err(Problem::new("the variables here expand to over 64 MiB", "check for one that contains itself"))
}

/// A letter of a variable's value, escaped so that it stays that letter.
fn protect(letter: char, quote: Option<char>, splits: bool) -> [Option<char>; 2] {
    let special = match quote {
        Some(_) => "\"\\$`".contains(letter),
        None => "\"'\\#".contains(letter) || !splits && letter.is_ascii_whitespace(),
    };
    [special.then_some('\\'), Some(letter)]
}

/// The name and value in `NAME=value`.
pub(crate) fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| pattern!(r"^[A-Za-z_]\w*$").is_match(name))
}

/// The words of a line that holds one command and no operator.
pub(super) fn sole_command(line: &str) -> Result<Vec<String>, Problem> {
    let (variables, mut words) = (Variables::default(), Vec::new());
    let line = straighten(line);
    for token in tokens(line.trim().trim_start_matches("$ "))? {
        match token {
            Token::Word(typed) => words.extend(variables.words(&typed)?),
            Token::Operator(sign) => {
                let remedy = "give each command its own step, with no pipe or redirection";
                return Err(Problem::new(format!("a step is one command, so it cannot hold `{sign}`"), remedy));
            }
        }
    }
    Ok(words)
}

/// A line that reads back as `words`.
pub(super) fn join(words: &[String]) -> String {
    let quoted = |word: &String| match pattern!(r"^[\w./:,=@%+-]+$").is_match(word) {
        true => word.clone(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
