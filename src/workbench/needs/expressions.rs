//! Walks expressions.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Comprehension, Expr, ExprContext};
use ruff_text_size::{Ranged, TextRange};

use super::Requirement;
use super::bindings::BuiltinSet;
use super::scopes::{Evaluated, Kind, Walker};
use crate::allowlist::guarded::guarded;

/// A snippet that mentions one of these may evaluate any of its annotations.
const ANNOTATION_READERS: &[&str] = &[
    "__annotations__",
    "__annotate__",
    "__value__",
    "__bound__",
    "__constraints__",
    "__default__",
    "get_annotations",
    "get_type_hints",
    "signature",
    "singledispatch",
    "singledispatchmethod",
];

impl<'a> Walker<'a> {
    pub fn expression(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) => match name.ctx {
                ExprContext::Store => self.bind(&name.id),
                ExprContext::Del => self.unbind(&name.id),
                _ => self.attributes(expr, Vec::new()),
            },
            Expr::Attribute(_) => self.attributes(expr, Vec::new()),
            Expr::Call(call) => self.call(call),
            Expr::Named(named) => {
                self.visit_expr(&named.value);
                let inner = self.scope;
                while self.kind() == Kind::Comprehension {
                    self.scope = self.scopes[self.scope].parent;
                }
                self.visit_expr(&named.target);
                self.scope = inner;
            }
            Expr::BoolOp(operation) => self.short_circuit(&operation.values),
            Expr::Compare(comparison) => {
                self.visit_expr(&comparison.left);
                self.short_circuit(&comparison.comparators);
            }
            Expr::If(choice) => {
                self.visit_expr(&choice.test);
                self.maybe(|this| this.visit_expr(&choice.body));
                self.maybe(|this| this.visit_expr(&choice.orelse));
            }
            Expr::Lambda(lambda) => {
                lambda
                    .parameters
                    .iter()
                    .for_each(|parameters| self.defaults(parameters));
                let parameters = lambda.parameters.as_deref();
                self.function_body(parameters, false, |this| this.visit_expr(&lambda.body));
            }
            Expr::ListComp(ast::ExprListComp {
                elt, generators, ..
            })
            | Expr::SetComp(ast::ExprSetComp {
                elt, generators, ..
            }) => {
                self.comprehension(generators, [Some(elt), None], false);
            }
            Expr::DictComp(dict) => {
                self.comprehension(
                    &dict.generators,
                    [dict.key.as_deref(), Some(&dict.value)],
                    false,
                );
            }
            Expr::Generator(generator) => {
                self.comprehension(&generator.generators, [Some(&generator.elt), None], true);
            }
            Expr::Yield(_) | Expr::YieldFrom(_) | Expr::Await(_) => self.suspension(expr),
            _ => visitor::walk_expr(self, expr),
        }
    }

    pub fn visit_evaluated(&mut self, expr: &'a Expr, evaluated: Evaluated) {
        let outer = std::mem::replace(&mut self.evaluated, evaluated);
        self.visit_expr(expr);
        self.evaluated = outer;
    }

    pub fn defaults(&mut self, parameters: &'a ast::Parameters) {
        let defaults = parameters
            .iter_non_variadic_params()
            .filter_map(|it| it.default.as_deref());
        defaults.for_each(|default| self.visit_expr(default));
    }

    /// Returns what is shadowed in the module once the function has run.
    pub fn function_body(
        &mut self,
        parameters: Option<&'a ast::Parameters>,
        is_async: bool,
        walk: impl FnOnce(&mut Self),
    ) -> BuiltinSet {
        let at_end = self.later(|this| {
            this.in_scope(Kind::Function { is_async }, |this| {
                parameters
                    .into_iter()
                    .flatten()
                    .for_each(|parameter| this.bind(parameter.name()));
                walk(this);
            });
        });
        at_end.in_module
    }

    fn short_circuit(&mut self, operands: &'a [Expr]) {
        if let [first, rest @ ..] = operands {
            self.visit_expr(first);
            self.maybe(|this| rest.iter().for_each(|operand| this.visit_expr(operand)));
        }
    }

    fn comprehension(
        &mut self,
        clauses: &'a [Comprehension],
        results: [Option<&'a Expr>; 2],
        is_lazy: bool,
    ) {
        let [first, rest @ ..] = clauses else {
            return;
        };
        // Only the first iterable is evaluated at once, and in the scope around.
        self.visit_expr(&first.iter);
        let walk = |this: &mut Self| {
            this.in_scope(Kind::Comprehension, |this| {
                this.visit_expr(&first.target);
                first
                    .ifs
                    .iter()
                    .for_each(|condition| this.visit_expr(condition));
                rest.iter()
                    .for_each(|clause| this.visit_comprehension(clause));
                results
                    .into_iter()
                    .flatten()
                    .for_each(|result| this.visit_expr(result));
            });
        };
        if is_lazy {
            self.later(walk);
        } else {
            self.maybe(walk);
        }
    }

    fn suspension(&mut self, expr: &'a Expr) {
        self.yields += 1;
        let fault = match (expr.is_await_expr(), self.kind()) {
            (true, Kind::Module | Kind::Function { is_async: true } | Kind::Comprehension) => None,
            (true, _) => Some("'await' outside async function"),
            (false, Kind::Function { .. }) => None,
            (false, _) => Some("'yield' outside function"),
        };
        if let Some(message) = fault {
            self.syntax_error(message, expr.range());
        }
        visitor::walk_expr(self, expr);
    }

    /// `getattr(x, "name")` is `x.name`, unless a default stands in for a denial.
    fn call(&mut self, call: &'a ast::ExprCall) {
        self.visit_expr(&call.func);
        let is_getattr = call
            .func
            .as_name_expr()
            .is_some_and(|name| name.id == "getattr");
        match &*call.arguments.args {
            [object, Expr::StringLiteral(name)]
                if is_getattr && call.arguments.keywords.is_empty() =>
            {
                self.attributes(object, vec![(name.value.to_str(), name.range)]);
            }
            _ => self.visit_arguments(&call.arguments),
        }
    }

    /// Walks `object` and the attributes taken from it, which come last first.
    fn attributes(&mut self, mut object: &'a Expr, mut attributes: Vec<(&'a str, TextRange)>) {
        while let Expr::Attribute(attribute) = object {
            attributes.push((&attribute.attr, attribute.attr.range));
            object = &attribute.value;
        }
        attributes.reverse();
        attributes
            .iter()
            .for_each(|(name, _)| self.note_annotation_reader(name));
        if let Expr::Name(name) = object {
            self.note_annotation_reader(&name.id);
            return self.read(&name.id, name.range, attributes);
        }
        self.visit_expr(object);
        for (name, range) in attributes {
            self.attribute_of_unknown(name, range);
        }
    }

    pub fn attribute_of_unknown(&mut self, name: &str, range: TextRange) {
        if guarded(name).is_some() {
            self.need(Requirement::Attribute(name.to_owned()), range);
        }
    }

    pub fn note_annotation_reader(&mut self, name: &str) {
        self.reads_annotations |= ANNOTATION_READERS.contains(&name);
    }
}
