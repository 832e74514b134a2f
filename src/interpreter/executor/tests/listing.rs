//! Shows translated code as text, for the golden files. `docs/executor.md` explains the notation.

use std::fmt::Write;

use rustpython_vm::PyObject;
use rustpython_vm::builtins::{PyCode, PyFloat, PyInt, PyStr, PyTuple};

use crate::interpreter::executor::program::body::Body;
use crate::interpreter::executor::program::op::{
    Binary, Call, Comparison, Fallback, Op, Register, Source, Target, TestTarget, Usage,
};
use crate::interpreter::executor::values::value::Value;

/// One line for each operation, under the line of `source` that it comes from.
pub fn listing(body: &Body, source: &str) -> String {
    let (names, mut last_line) = (Listing(body), 0);
    let mut text = format!("{}: {} registers\n", body.code.qualname, body.registers);
    for (index, (op, origin)) in body.ops.iter().zip(&body.origins).enumerate() {
        let line = body.code.locations[origin.offset as usize].0.line.get();
        if std::mem::replace(&mut last_line, line) != line
            && let Some(code) = source.lines().nth(line - 1)
        {
            writeln!(text, "  # {}", code.trim()).unwrap();
        }
        let (name, operands) = names.op(op);
        let mut row = format!("{index:>5}  {name:<17}{operands}");
        if let Some(handler) = origin.handler {
            write!(
                row,
                "  [on error: {}]",
                body.handlers[handler as usize].label
            )
            .unwrap();
        }
        writeln!(text, "{}", row.trim_end()).unwrap();
    }
    // An entry that no operation can reach is a blank.
    let is_used = |index: usize| {
        body.origins
            .iter()
            .any(|it| it.handler == Some(index as u32))
    };
    let mut handlers = Vec::new();
    for (_, handler) in body
        .handlers
        .iter()
        .enumerate()
        .filter(|(index, _)| is_used(*index))
    {
        let kept = joined(handler.kept.iter().map(|it| names.register(*it)));
        let (label, raised) = (handler.label, names.register(handler.raised));
        handlers.push((
            label,
            format!("  handler {label}: exception in {raised}, keeps [{kept}]\n"),
        ));
    }
    handlers.sort();
    handlers.dedup();
    text.extend(handlers.into_iter().map(|(_, line)| line));
    text
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn flag(is_set: bool, text: &str) -> String {
    if is_set {
        format!(" ({text})")
    } else {
        String::new()
    }
}

fn constant(object: &PyObject) -> String {
    match object {
        _ if let Some(text) = object.downcast_ref::<PyStr>() => format!("'{}'", text.as_wtf8()),
        _ if let Some(int) = object.downcast_ref::<PyInt>() => format!("boxed {}", int.as_bigint()),
        _ if let Some(float) = object.downcast_ref::<PyFloat>() => {
            format!("boxed {:?}", float.to_f64())
        }
        _ if let Some(code) = object.downcast_ref::<PyCode>() => {
            format!("<code {}>", code.obj_name)
        }
        _ if let Some(tuple) = object.downcast_ref::<PyTuple>() => {
            format!(
                "({})",
                joined(tuple.as_slice().iter().map(|it| constant(it)))
            )
        }
        _ => format!("<{}>", object.class().name()),
    }
}

struct Listing<'a>(&'a Body);

impl Listing<'_> {
    fn register(&self, register: Register) -> String {
        match usize::from(register).checked_sub(self.0.variables) {
            Some(temporary) => format!("%{temporary}"),
            None => self.0.variable_name(register).unwrap().to_string(),
        }
    }

    fn source(&self, source: Source) -> String {
        if let Ok(register) = source.0.try_into() {
            return self.register(register);
        }
        match &self.0.constants[usize::from(!source.0)] {
            Value::None => "None".to_owned(),
            Value::False => "False".to_owned(),
            Value::True => "True".to_owned(),
            Value::Int(int) => int.to_string(),
            Value::Float(float) => format!("{:?}", float.get()),
            other => constant(other.object().unwrap()),
        }
    }

    fn sources(&self, sources: &[Source]) -> String {
        joined(sources.iter().map(|it| self.source(*it)))
    }

    fn target(&self, Target { register, usage }: Target) -> String {
        match usage {
            Usage::Escaping => self.register(register),
            Usage::Discarded => "_".to_owned(),
            _ => format!("{}:{usage:?}", self.register(register)),
        }
    }

    fn targets(&self, targets: &[Target]) -> String {
        joined(targets.iter().map(|it| self.target(*it)))
    }

    fn binary(&self, binary: &Binary) -> String {
        let (to, operands) = (
            self.target(binary.to),
            self.sources(&[binary.left, binary.right]),
        );
        let is_assigned = flag(binary.is_assigned, "assigned");
        format!("{to} = {:?}({operands}){is_assigned}", binary.operator)
    }

    fn comparison(&self, comparison: &Comparison) -> String {
        let (left, right) = (self.source(comparison.left), self.source(comparison.right));
        format!("({left} {} {right})", comparison.operator.operator_token())
    }

    fn test(&self, test: String, target: TestTarget) -> String {
        let not = |is_negated| if is_negated { "not " } else { "" };
        match target {
            TestTarget::Store { to, is_negated } => {
                format!("{} = {}{test}", self.register(to), not(is_negated))
            }
            TestTarget::Jump { when, label } => format!("if {}{test} goto {label}", not(!when)),
        }
    }

    fn call(&self, call: &Call) -> String {
        let (positional, named) = call
            .arguments
            .split_at(call.arguments.len() - call.keywords.len());
        let named = call.keywords.iter().zip(named);
        let named = named.map(|(name, it)| format!("{}={}", constant(name), self.source(*it)));
        let arguments = joined(positional.iter().map(|it| self.source(*it)).chain(named));
        let flags = flag(call.has_receiver, "with receiver")
            + &flag(call.may_have_generator, "may have a generator");
        format!("{}({arguments}){flags}", self.source(call.callee))
    }

    fn fallback(&self, fallback: &Fallback) -> String {
        let (opcode, argument) = fallback.instruction;
        let argument = fallback
            .name
            .map_or(argument.to_string(), ToString::to_string);
        let input = |input: &Option<Source>| input.map_or("null".to_owned(), |it| self.source(it));
        let inputs = joined(fallback.inputs.iter().map(input));
        let peeked = flag(
            fallback.peeked > 0,
            &format!("peeks at {}", fallback.peeked),
        );
        format!(
            "[{}] = {opcode:?}<{argument}>({inputs}){peeked}",
            self.targets(&fallback.outputs)
        )
    }

    /// The operation's name, and its operands.
    #[rustfmt::skip]
    fn op(&self, op: &Op) -> (&'static str, String) {
        let r = |register: &Register| self.register(*register);
        let s = |source: &Source| self.source(*source);
        let t = |target: &Target| self.target(*target);
        let optional = |source: &Option<Source>| source.as_ref().map_or("nothing".to_owned(), s);
        macro_rules! rows {
            ($($name:ident $fields:tt => $operands:expr,)*) => {
                match op { $(Op::$name $fields => (stringify!($name), $operands),)* }
            };
        }
        rows! {
            Start {} => String::new(),
            Move { to, from } => format!("{} = {}", r(to), s(from)),
            Copy { to, from } => format!("{} = {}", r(to), s(from)),
            Take { to, from } => format!("{} = {}", r(to), r(from)),
            Swap(one, other) => format!("{}, {}", r(one), r(other)),
            Clear(register) => r(register),
            RequireBound(register) => r(register),
            LoadGlobal { to, global } => format!("{} = {}", t(to), global.name),
            StoreGlobal { from, global } => format!("{} = {}", global.name, s(from)),
            MakeCell(register) => r(register),
            LoadCell { to, cell } => format!("{} = *{}", t(to), r(cell)),
            StoreCell { cell, from } => format!("*{} = {}", r(cell), optional(from)),
            Add(binary) => self.binary(binary),
            Subtract(binary) => self.binary(binary),
            Multiply(binary) => self.binary(binary),
            Divide(binary) => self.binary(binary),
            FloorDivide(binary) => self.binary(binary),
            Remainder(binary) => self.binary(binary),
            OtherBinary(binary) => self.binary(binary),
            Unary { to, from, operator } => format!("{} = {operator:?}({})", t(to), s(from)),
            Compare { to, comparison, is_coerced } =>
                format!("{} = {}{}", r(to), self.comparison(comparison), flag(*is_coerced, "as a bool")),
            JumpIfCompared { comparison, when, label } =>
                self.test(self.comparison(comparison), TestTarget::Jump { when: *when, label: *label }),
            Truth { from, target } => self.test(s(from), *target),
            IsNone { from, target } => self.test(format!("({} is None)", s(from)), *target),
            Is { left, right, target } => self.test(format!("({} is {})", s(left), s(right)), *target),
            Contains { item, container, target } =>
                self.test(format!("({} in {})", s(item), s(container)), *target),
            Jump(label) => format!("goto {label}"),
            Loop(label) => format!("goto {label}"),
            LoadItem { to, container, key } => format!("{} = {}[{}]", t(to), s(container), s(key)),
            StoreItem { container, key, from } => format!("{}[{}] = {}", s(container), s(key), s(from)),
            DeleteItem { container, key } => format!("{}[{}]", s(container), s(key)),
            LoadSlice { to, container, start, stop } =>
                format!("{} = {}[{}:{}]", t(to), s(container), s(start), s(stop)),
            StoreSlice { container, start, stop, from } =>
                format!("{}[{}:{}] = {}", s(container), s(start), s(stop), s(from)),
            LoadAttribute { to, owner, attribute } => format!("{} = {}.{}", t(to), s(owner), attribute.name),
            LoadMethod { to, owner, attribute } => format!("{} = {}.{}", r(to), s(owner), attribute.name),
            StoreAttribute { owner, from, attribute } => format!("{}.{} = {}", s(owner), attribute.name, s(from)),
            LoadSuper { to, lookup } => format!("{} = super({}).{}{}",
                r(to), self.sources(&lookup.inputs), lookup.attribute.name, flag(lookup.is_method, "method")),
            LoadSpecial { to, owner, method } => format!("{} = {}.<special method {method}>", r(to), s(owner)),
            Build { to, collection, parts } => format!("{} = {collection:?}({})", r(to), self.sources(parts)),
            Append { list, from } => format!("{}, {}", r(list), s(from)),
            Extend { list, from } => format!("{}, {}", r(list), s(from)),
            AddToSet { set, from } => format!("{}, {}", r(set), s(from)),
            AddToDict { dict, key, from } => format!("{}[{}] = {}", r(dict), s(key), s(from)),
            Unpack { from, targets } => format!("[{}] = {}", self.targets(targets), s(from)),
            Format { to, from, specification } => match specification.as_deref() {
                Some((text, parsed)) =>
                    format!("{} = {}, {}{}", t(to), s(from), s(text), flag(parsed.is_some(), "parsed")),
                None => format!("{} = {}", t(to), s(from)),
            },
            Iterate { to, from } => format!("{} = {}", r(to), s(from)),
            Next { to, cursor, pair, body, exit } =>
                format!("{} = next({}) goto {body} else {exit}{}", t(to), r(cursor), flag(*pair, "pair")),
            Call { to, call } => format!("{} = {}", t(to), self.call(call)),
            MakeGenerator { to, expression } => {
                let cells = expression.cells.iter().map(|(cell, is_elided)| r(cell) + &flag(*is_elided, "no cell"));
                format!("{} = over {}, captures [{}]", t(to), s(&expression.items), joined(cells))
            },
            Return(from) => s(from),
            Yield { to, from, delegate } => match delegate {
                Some(delegate) => format!("{} = yield {} (from {})", t(to), s(from), r(delegate)),
                None => format!("{} = yield {}", t(to), s(from)),
            },
            Send { to, delegate, from, exit } =>
                format!("{} = {}.send({}), at its end goto {exit}", r(to), r(delegate), s(from)),
            CatchResult { to, raised } => format!("{} = {}.value", r(to), s(raised)),
            Raise { raised, cause } => format!("{} from {}", optional(raised), optional(cause)),
            Reraise(raised) => s(raised),
            EnterHandler { previous, raised } => format!("{}, previous in {}", s(raised), r(previous)),
            LeaveHandler { previous } => format!("previous in {}", s(previous)),
            Matches { raised, class, target } =>
                self.test(format!("({} matches {})", s(raised), s(class)), *target),
            ExitWithError { to, exit } => format!("{} = {}(the exception)", r(to), s(exit)),
            Import { to, level, members, module } =>
                format!("{} = {module}, members {}, level {}", r(to), s(members), s(level)),
            LoadClassBuilder(to) => r(to),
            Fallback(fallback) => self.fallback(fallback),
        }
    }
}
