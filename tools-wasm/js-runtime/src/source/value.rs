//! Makes a program return its value: its last expression, or a function that it never calls.

use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;
use oxc_parser::Parser;
use oxc_span::GetSpan;

use super::Edits;

pub fn return_it(program: &Program, edits: &mut Edits) {
    let end = program.source_text.len() as u32;
    if let Some(exported) = default_expression(program) {
        edits.insert(exported.start, "const __default = ");
        edits.insert(exported.end, ";");
        edits.insert(end, "\nreturn __default");
    } else if let Some(name) = uncalled_function(program) {
        edits.insert(end, format!("\n;return {name}"));
    } else if let Some(last) = last_statement(&program.body) {
        return_from(last, program, edits);
    } else if let Some(string) = program.directives.last() {
        edits.insert(string.span.start, "return ");
    }
}

fn last_statement<'s, 'a>(body: &'s [Statement<'a>]) -> Option<&'s Statement<'a>> {
    body.iter().rfind(|it| !is_inert(it) && !matches!(it, Statement::FunctionDeclaration(_)))
}

/// Whether nothing of it runs where it stands.
fn is_inert(statement: &Statement) -> bool {
    match statement {
        Statement::ExportDefaultDeclaration(export) => default_name(&export.declaration).is_some(),
        Statement::EmptyStatement(_) | Statement::ExportNamedDeclaration(_) => true,
        _ => false,
    }
}

fn return_from(statement: &Statement, program: &Program, edits: &mut Edits) {
    let mut within = |body: &[Statement]| {
        last_statement(body).into_iter().for_each(|last| return_from(last, program, edits));
    };
    match statement {
        Statement::ExpressionStatement(it) if !sets_timer(&it.expression) => {
            edits.insert(it.span.start, "return ");
        }
        Statement::BlockStatement(block) if is_object(block, program) => {
            edits.insert(block.span.start, "return ");
        }
        Statement::BlockStatement(block) => within(&block.body),
        Statement::IfStatement(it) => {
            for branch in [&it.consequent].into_iter().chain(&it.alternate) {
                match branch {
                    Statement::BlockStatement(block) => within(&block.body),
                    _ => within(std::slice::from_ref(branch)),
                }
            }
        }
        Statement::TryStatement(it) => {
            within(&it.block.body);
            it.handler.iter().for_each(|handler| within(&handler.body.body));
        }
        _ => {}
    }
}

/// A timer's id is never what a program means to give.
fn sets_timer(expression: &Expression) -> bool {
    matches!(expression, Expression::CallExpression(call)
        if call.callee.is_specific_id("setTimeout") || call.callee.is_specific_id("setInterval"))
}

/// `{ total }` and `{ total: 3 }` are blocks to a parser, and objects to their writer.
fn is_object(block: &BlockStatement, program: &Program) -> bool {
    let (allocator, text) = (Allocator::default(), block.span.source_text(program.source_text));
    Parser::new(&allocator, text, program.source_type).parse_expression().is_ok()
}

fn default_export<'p, 'a>(
    program: &'p Program<'a>,
) -> Option<&'p ExportDefaultDeclarationKind<'a>> {
    program.body.iter().find_map(|statement| match statement {
        Statement::ExportDefaultDeclaration(export) => Some(&export.declaration),
        _ => None,
    })
}

/// A default export that has no name of its own.
fn default_expression(program: &Program) -> Option<Span> {
    let exported = default_export(program)?;
    default_name(exported).is_none().then(|| exported.span())
}

fn default_name<'a>(exported: &ExportDefaultDeclarationKind<'a>) -> Option<&'a str> {
    match exported {
        ExportDefaultDeclarationKind::Identifier(name) => Some(name.name.as_str()),
        ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
            Some(it.id.as_ref()?.name.as_str())
        }
        _ => None,
    }
}

/// In a program that only declares things: its default export, `main`, or the function at its end.
fn uncalled_function<'a>(program: &Program<'a>) -> Option<&'a str> {
    let statements = || program.body.iter().filter(|it| !is_inert(it));
    if !statements().all(|it| it.is_declaration() || it.is_module_declaration()) {
        return None;
    }
    let name = (default_export(program).and_then(default_name))
        .or_else(|| statements().filter_map(function_name).find(|name| *name == "main"))
        .or_else(|| statements().next_back().and_then(function_name))?;
    let mut uses = Uses { name, found: false };
    let others = statements().filter(|it| function_name(it) != Some(name));
    others.for_each(|it| uses.visit_statement(it));
    (!uses.found).then_some(name)
}

fn function_name<'a>(statement: &Statement<'a>) -> Option<&'a str> {
    let declaration = match statement {
        Statement::ExportDeclaration(export) => &export.declaration,
        _ => statement.as_declaration()?,
    };
    match declaration {
        Declaration::FunctionDeclaration(it) if it.body.is_some() => {
            Some(it.id.as_ref()?.name.as_str())
        }
        Declaration::VariableDeclaration(it) => {
            let variable = it.declarations.last()?;
            let BindingPattern::BindingIdentifier(id) = &variable.id else { return None };
            variable.init.as_ref()?.is_function().then(|| id.name.as_str())
        }
        _ => None,
    }
}

struct Uses<'a> {
    name: &'a str,
    found: bool,
}

impl<'a> Visit<'a> for Uses<'a> {
    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'a>) {
        self.found |= it.name == self.name;
    }
}
