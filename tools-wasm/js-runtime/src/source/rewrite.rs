//! Blanks out TypeScript's types, keeps long integers exact, and refuses what cannot run.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

use super::{Edits, Refusal};
use crate::numbers::MAX_SAFE_INTEGER;

const NO_IMPORTS: &str = "Imports are unavailable, and so are Node.js modules and packages. \
    Use plain JavaScript and `tools.NAME({...})`.";
const NOT_ERASABLE: &str = "This is TypeScript, and the program must be JavaScript. \
    Write a plain object for an enum or namespace, and assign fields in the constructor's body.";
const MODIFIERS: [&str; 5] = ["public", "private", "protected", "readonly", "override"];

pub fn make_runnable(program: &Program, edits: &mut Edits) -> Result<(), Refusal> {
    if let Some(hashbang) = &program.hashbang {
        edits.blank(hashbang.span.start, hashbang.span.end);
    }
    let mut rewriter = Rewriter { program, edits, refusal: None };
    rewriter.visit_statements(&program.body);
    rewriter.refusal.map_or(Ok(()), Err)
}

struct Rewriter<'r, 'a> {
    program: &'r Program<'a>,
    edits: &'r mut Edits,
    refusal: Option<Refusal>,
}

impl Rewriter<'_, '_> {
    fn refuse(&mut self, span: Span, message: &str) {
        let line = self.edits.line_at(span.start);
        self.refusal.get_or_insert_with(|| Refusal { message: message.into(), line });
    }

    fn blank(&mut self, span: Span) {
        self.edits.blank(span.start, span.end);
    }

    /// The `?` or `!` that may follow a name.
    fn blank_mark(&mut self, name: Span, annotation: Option<&TSTypeAnnotation>, whole: Span) {
        let end = annotation.map_or(whole.end, |annotation| annotation.span.start);
        let after = Span::new(name.end, end).source_text(self.program.source_text);
        if let Some(mark) = after.find(['?', '!']) {
            self.blank(Span::sized(name.end + mark as u32, 1));
        }
    }

    fn blank_modifiers(&mut self, member: Span, key: Span) {
        let before = Span::new(member.start, key.start).source_text(self.program.source_text);
        for modifier in MODIFIERS {
            if let Some(at) = before.find(modifier) {
                self.blank(Span::sized(member.start + at as u32, modifier.len() as u32));
            }
        }
    }
}

/// The digits of an integer that a JavaScript number is not sure to hold.
fn long_integer<'a>(literal: &NumericLiteral<'a>) -> Option<String> {
    let digits = literal.raw.filter(|_| literal.value > MAX_SAFE_INTEGER)?.replace('_', "");
    digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(digits)
}

/// The digits of one that it does hold.
fn exact_long_integer(expression: &Expression) -> Option<String> {
    let Expression::NumericLiteral(literal) = expression else { return None };
    long_integer(literal).filter(|digits| *digits == format!("{:.0}", literal.value))
}

impl<'a> Visit<'a> for Rewriter<'_, 'a> {
    fn visit_numeric_literal(&mut self, it: &NumericLiteral<'a>) {
        if long_integer(it).is_some() {
            self.edits.insert(it.span.end, "n");
        }
    }

    fn visit_binary_expression(&mut self, it: &BinaryExpression<'a>) {
        use BinaryOperator::{BitwiseOR, GreaterThan, LessThan};
        let follows_less_than =
            matches!(&it.left, Expression::BinaryExpression(left) if left.operator == LessThan);
        let is_javascript = self.program.source_type.is_javascript();
        if is_javascript
            && follows_less_than
            && matches!(it.operator, GreaterThan | LessThan | BitwiseOR)
        {
            // `new Set<string>(names)` is also valid JavaScript, as comparisons.
            self.refuse(it.span, NOT_ERASABLE);
        }
        for operand in [&it.left, &it.right] {
            // `x / 1000000000000000000` loses nothing, and would throw with a BigInt.
            if !(exact_long_integer(operand).is_some() && it.operator.is_arithmetic()) {
                self.visit_expression(operand);
            }
        }
    }

    fn visit_throw_statement(&mut self, it: &ThrowStatement<'a>) {
        // Only an Error knows its line, and anything can be thrown.
        let (line, thrown) = (self.edits.line_at(it.span.start), it.argument.span());
        self.edits.insert(thrown.start, format!(" __throw({line}, ("));
        self.visit_expression(&it.argument);
        self.edits.insert(thrown.end, "))");
    }

    fn visit_import_expression(&mut self, it: &ImportExpression<'a>) {
        self.refuse(it.span, NO_IMPORTS);
    }

    fn visit_module_declaration(&mut self, it: &ModuleDeclaration<'a>) {
        match it {
            ModuleDeclaration::ExportDeclaration(export) => {
                self.edits.blank(export.span.start, export.declaration.span().start);
            }
            ModuleDeclaration::ExportDefaultDeclaration(export) => {
                self.edits.blank(export.span.start, export.declaration.span().start);
            }
            ModuleDeclaration::ExportNamedDeclaration(export) => return self.blank(export.span),
            _ => return self.refuse(it.span(), NO_IMPORTS),
        }
        walk::walk_module_declaration(self, it);
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        walk::walk_statement(self, it);
        // Without its type, a statement could run on into the next line.
        if self.edits.is_blank(it.span().end - 1) {
            self.edits.insert(it.span().end, ";");
        }
    }

    fn visit_declaration(&mut self, it: &Declaration<'a>) {
        match it {
            _ if it.declare() => self.blank(it.span()),
            Declaration::FunctionDeclaration(overload) if overload.body.is_none() => {
                self.blank(overload.span);
            }
            Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => {
                self.blank(it.span());
            }
            Declaration::VariableDeclaration(_)
            | Declaration::FunctionDeclaration(_)
            | Declaration::ClassDeclaration(_) => walk::walk_declaration(self, it),
            _ => self.refuse(it.span(), NOT_ERASABLE),
        }
    }

    fn visit_ts_type_annotation(&mut self, it: &TSTypeAnnotation<'a>) {
        self.blank(it.span);
    }

    fn visit_ts_type_parameter_declaration(&mut self, it: &TSTypeParameterDeclaration<'a>) {
        self.blank(it.span);
    }

    fn visit_ts_type_parameter_instantiation(&mut self, it: &TSTypeParameterInstantiation<'a>) {
        self.blank(it.span);
    }

    fn visit_ts_as_expression(&mut self, it: &TSAsExpression<'a>) {
        self.visit_expression(&it.expression);
        self.edits.blank(it.expression.span().end, it.span.end);
    }

    fn visit_ts_satisfies_expression(&mut self, it: &TSSatisfiesExpression<'a>) {
        self.visit_expression(&it.expression);
        self.edits.blank(it.expression.span().end, it.span.end);
    }

    fn visit_ts_non_null_expression(&mut self, it: &TSNonNullExpression<'a>) {
        self.visit_expression(&it.expression);
        self.edits.blank(it.expression.span().end, it.span.end);
    }

    fn visit_ts_type_assertion(&mut self, it: &TSTypeAssertion<'a>) {
        self.edits.blank(it.span.start, it.expression.span().start);
        self.visit_expression(&it.expression);
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        if let Some(returns) = &it.return_type {
            // No line may end between `)` and `=>`.
            self.edits.blank(it.params.span.end - 1, it.params.span.end);
            self.edits.insert(returns.span.end, ")");
        }
        walk::walk_arrow_function_expression(self, it);
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        match &it.this_param {
            Some(this) => self.refuse(this.span, NOT_ERASABLE),
            None => walk::walk_function(self, it, flags),
        }
    }

    fn visit_formal_parameter(&mut self, it: &FormalParameter<'a>) {
        if it.accessibility.is_some() || it.readonly {
            self.refuse(it.span, NOT_ERASABLE);
        }
        if it.optional {
            self.blank_mark(it.pattern.span(), it.type_annotation.as_deref(), it.span);
        }
        walk::walk_formal_parameter(self, it);
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        if it.definite {
            self.blank_mark(it.id.span(), it.type_annotation.as_deref(), it.span);
        }
        // A power of ten is a scale and no id, and as a BigInt it would truncate a quotient.
        match it.init.as_ref().and_then(exact_long_integer) {
            Some(digits) if digits.trim_end_matches('0') == "1" => {
                it.type_annotation.iter().for_each(|annotation| self.blank(annotation.span));
            }
            _ => walk::walk_variable_declarator(self, it),
        }
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        if it.r#abstract {
            self.refuse(it.span, NOT_ERASABLE);
        }
        if let Some(first) = it.implements.first() {
            let head = Span::new(it.span.start, first.span.start);
            let keyword = head.source_text(self.program.source_text).rfind("implements");
            self.edits.blank(it.span.start + keyword.unwrap_or(0) as u32, it.body.span.start);
        }
        walk::walk_class(self, it);
    }

    fn visit_property_definition(&mut self, it: &PropertyDefinition<'a>) {
        self.blank_modifiers(it.span, it.key.span());
        if it.optional || it.definite {
            self.blank_mark(it.key.span(), it.type_annotation.as_deref(), it.span);
        }
        walk::walk_property_definition(self, it);
    }

    fn visit_method_definition(&mut self, it: &MethodDefinition<'a>) {
        self.blank_modifiers(it.span, it.key.span());
        walk::walk_method_definition(self, it);
    }
}
