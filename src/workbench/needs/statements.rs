//! Walks statements in the order in which they run.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Pattern, Stmt};
use ruff_text_size::TextRange;

use super::Requirement;
use super::bindings::BuiltinSet;
use super::scopes::{Binding, Evaluated, Exits, Kind, MODULE, Walker};
use crate::allowlist::{catalogue, names};

impl<'a> Visitor<'a> for Walker<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::ClassDef(class) => self.class(class),
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.import(alias)),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::Assign(assign) => self.assign(&assign.targets, &assign.value),
            Stmt::AnnAssign(assign) => self.annotated(assign),
            Stmt::AugAssign(assign) => {
                if let Expr::Name(name) = &*assign.target {
                    self.read(&name.id, name.range, Vec::new());
                }
                visitor::walk_stmt(self, stmt);
            }
            Stmt::TypeAlias(alias) => {
                self.with_type_parameters(alias.type_params.as_deref(), |this| {
                    this.visit_evaluated(&alias.value, Evaluated::OnDemand);
                });
                self.visit_expr(&alias.name);
            }
            Stmt::Global(global) => {
                let names = global.names.iter().map(|name| name.as_str());
                self.scopes[self.scope].globals.extend(names);
            }
            Stmt::Nonlocal(nonlocal) => {
                let names = nonlocal
                    .names
                    .iter()
                    .map(|name| (name.as_str(), name.range));
                self.scopes[self.scope].nonlocals.extend(names);
            }
            Stmt::If(branches) => self.branches(branches),
            Stmt::Match(cases) => self.cases(cases),
            Stmt::For(each) => self.for_loop(each),
            Stmt::While(repeat) => self.while_loop(repeat),
            Stmt::Try(try_statement) => self.try_statement(try_statement),
            Stmt::With(with) => self.with(with),
            Stmt::Assert(assert) => {
                self.visit_expr(&assert.test);
                self.maybe(|this| {
                    assert
                        .msg
                        .iter()
                        .for_each(|message| this.visit_expr(message))
                });
            }
            Stmt::Return(_) | Stmt::Raise(_) | Stmt::Break(_) | Stmt::Continue(_) => {
                self.jump(stmt)
            }
            Stmt::Expr(statement) => {
                self.visit_expr(&statement.value);
                self.apply_call(&statement.value);
            }
            _ => visitor::walk_stmt(self, stmt),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.expression(expr);
    }

    fn visit_annotation(&mut self, expr: &'a Expr) {
        let read_by_class = self.kind() == Kind::Class && self.in_derived_class;
        let at_once = self.eager_annotations || read_by_class;
        self.visit_evaluated(
            expr,
            if at_once {
                Evaluated::Yes
            } else {
                Evaluated::OnDemand
            },
        );
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        visitor::walk_pattern(self, pattern);
        match pattern {
            Pattern::MatchAs(capture) => self.bind_optional(capture.name.as_ref()),
            Pattern::MatchStar(capture) => self.bind_optional(capture.name.as_ref()),
            Pattern::MatchMapping(mapping) => self.bind_optional(mapping.rest.as_ref()),
            Pattern::MatchClass(class) => {
                for keyword in &class.arguments.keywords {
                    self.attribute_of_unknown(&keyword.attr, keyword.attr.range);
                }
            }
            _ => {}
        }
    }
}

impl<'a> Walker<'a> {
    fn function(&mut self, function: &'a ast::StmtFunctionDef) {
        let parameters = &*function.parameters;
        function
            .decorator_list
            .iter()
            .for_each(|decorator| self.visit_decorator(decorator));
        self.defaults(parameters);
        let is_method = self.kind() == Kind::Class;
        let is_plain = self.scope == MODULE && function.decorator_list.is_empty();
        let (definition, derived) = (self.definition, std::mem::take(&mut self.in_derived_class));
        let (before, yields) = (self.shadowed.in_module, self.yields);
        let (mut after, reached_through) = (before, self.reached_through);
        self.with_type_parameters(function.type_params.as_deref(), |this| {
            parameters
                .iter()
                .for_each(|parameter| this.visit_parameter(parameter.as_parameter()));
            function
                .returns
                .iter()
                .for_each(|returns| this.visit_annotation(returns));
            // A decorator can call the function at once, without anything naming it.
            if function.decorator_list.is_empty() {
                this.reached_through = definition.or(is_plain.then_some(&function.name));
            }
            this.definition = this.reached_through;
            after = this.function_body(Some(parameters), function.is_async, |this| {
                if let Some(first) = parameters.iter().next().filter(|_| is_method) {
                    this.bind_as(first.name(), Binding::Own);
                }
                this.visit_body(&function.body);
            });
        });
        (self.definition, self.in_derived_class, self.reached_through) =
            (definition, derived, reached_through);
        if function.decorator_list.is_empty() {
            self.own_functions.insert(&function.name);
            self.bind_as(&function.name, Binding::Own);
        } else {
            self.bind(&function.name);
        }
        if is_plain && !function.is_async && self.yields == yields {
            self.bound_by_calling.insert(&function.name, after - before);
        }
    }

    /// After `setup()`, what `setup` binds through `global` is bound.
    fn apply_call(&mut self, expr: &Expr) {
        if let Expr::Call(call) = expr
            && let Expr::Name(name) = &*call.func
            && self.scope == MODULE
            && let Some(bound) = self.bound_by_calling.get(name.id.as_str())
        {
            self.shadowed.in_module = self.shadowed.in_module | *bound;
        }
    }

    fn class(&mut self, class: &'a ast::StmtClassDef) {
        class
            .decorator_list
            .iter()
            .for_each(|decorator| self.visit_decorator(decorator));
        // The statement's own range starts at its decorators.
        let name = class.name.range;
        let keyword = self.code[..name.start().to_usize()].rfind("class");
        let keyword = keyword
            .and_then(|offset| offset.try_into().ok())
            .unwrap_or(name.start());
        self.need(
            Requirement::Builtin("class".to_owned()),
            TextRange::new(keyword, name.end()),
        );
        let is_plain = self.scope == MODULE && class.decorator_list.is_empty();
        let outer = (
            self.definition,
            self.in_derived_class,
            self.exits,
            self.shadowed.in_class,
        );
        self.with_type_parameters(class.type_params.as_deref(), |this| {
            class
                .arguments
                .iter()
                .for_each(|arguments| this.visit_arguments(arguments));
            this.definition = this.definition.or(is_plain.then_some(&class.name));
            this.in_derived_class = !class.decorator_list.is_empty() || class.arguments.is_some();
            (this.exits, this.shadowed.in_class) = (Exits::NONE, BuiltinSet::NONE);
            this.in_scope(Kind::Class, |this| this.visit_body(&class.body));
        });
        (
            self.definition,
            self.in_derived_class,
            self.exits,
            self.shadowed.in_class,
        ) = outer;
        self.bind_as(&class.name, Binding::Own);
    }

    fn with_type_parameters(
        &mut self,
        parameters: Option<&'a ast::TypeParams>,
        walk: impl FnOnce(&mut Self),
    ) {
        let Some(parameters) = parameters else {
            return walk(self);
        };
        self.in_scope(Kind::TypeParameters, |this| {
            parameters
                .iter()
                .for_each(|parameter| this.bind(parameter.name()));
            let evaluated = std::mem::replace(&mut this.evaluated, Evaluated::OnDemand);
            this.visit_type_params(parameters);
            this.evaluated = evaluated;
            walk(this);
        });
    }

    fn import(&mut self, alias: &'a ast::Alias) {
        let module = alias.name.as_str();
        self.need(Requirement::Import(module.to_owned()), alias.name.range);
        self.imported.extend(names::ancestors(module));
        let top = module.split('.').next().unwrap_or(module);
        match &alias.asname {
            Some(name) => self.bind_as(name, Binding::Module(module.to_owned())),
            None => self.bind_as(top, Binding::Module(top.to_owned())),
        }
    }

    fn import_from(&mut self, import: &'a ast::StmtImportFrom) {
        let (Some(module), 0) = (&import.module, import.level) else {
            return self.relative_import(import);
        };
        self.need(Requirement::Import(module.to_string()), module.range);
        for alias in &import.names {
            let (name, range) = (alias.name.as_str(), alias.name.range);
            let variable = alias.asname.as_ref().unwrap_or(&alias.name);
            let path = format!("{module}.{name}");
            if name == "*" {
                self.import_star(module, range);
            } else if names::is_module(&path) {
                self.need(Requirement::Import(path.clone()), range);
                self.bind_as(variable, Binding::Module(path));
            } else {
                self.eager_annotations &= path != "__future__.annotations";
                self.note_annotation_reader(name);
                self.need(
                    Requirement::Member {
                        module: module.to_string(),
                        name: name.to_owned(),
                        deeper: Vec::new(),
                    },
                    range,
                );
                self.bind(variable);
            }
        }
    }

    fn relative_import(&mut self, import: &'a ast::StmtImportFrom) {
        if !self.context.own_modules.contains("__init__") {
            let message = "a snippet is in no package, so it has no relative imports";
            return self.syntax_error(message, import.range);
        }
        for alias in &import.names {
            self.bind(alias.asname.as_ref().unwrap_or(&alias.name));
        }
    }

    fn import_star(&mut self, module: &'a str, range: TextRange) {
        if self.scope != MODULE {
            return self.syntax_error("import * is only allowed at module level", range);
        }
        self.need(Requirement::WholeModule(module.to_owned()), range);
        if !self.star_imported.contains(&module) && catalogue::module(module).is_some() {
            self.star_imported.push(module);
        }
        // A builtin that comes through `builtins` needs its grant all the same.
        let Some(known) = catalogue::module(module).filter(|_| module != "builtins") else {
            return;
        };
        let grants = self
            .context
            .grants
            .filter(|grants| grants.can_import(module));
        for name in &known.provided {
            let comes_along = match grants {
                Some(grants) => grants.gives_member(module, name),
                None => !known.explicit_only.contains(name),
            };
            if comes_along {
                self.bind(name);
            }
        }
    }

    fn assign(&mut self, targets: &'a [Expr], value: &'a Expr) {
        let used = self.uses.len();
        self.visit_expr(value);
        self.apply_call(value);
        let (source, called) = match value {
            Expr::Call(call) => (&*call.func, true),
            _ => (value, false),
        };
        let mut root = source;
        while let Expr::Attribute(attribute) = root {
            root = &attribute.value;
        }
        for target in targets {
            match target {
                Expr::Name(name) if value.is_lambda_expr() => self.bind_as(&name.id, Binding::Own),
                Expr::Name(name) if root.is_name_expr() => {
                    self.bind_as(&name.id, Binding::SameAs { used, called });
                }
                _ => self.visit_expr(target),
            }
        }
    }

    fn annotated(&mut self, assign: &'a ast::StmtAnnAssign) {
        let in_function = matches!(self.kind(), Kind::Function { .. });
        match (&assign.value, &*assign.target) {
            (Some(value), _) => self.assign(std::slice::from_ref(&assign.target), value),
            // Without a value it binds nothing, but it still makes the name local.
            (None, Expr::Name(name)) => {
                self.scopes[self.scope].bound.insert(&name.id);
            }
            (None, target) => self.visit_expr(target),
        }
        match in_function {
            true => self.visit_evaluated(&assign.annotation, Evaluated::Never),
            false => self.visit_annotation(&assign.annotation),
        }
    }
}
