//! Arithmetic that mixes whole and fractional numbers.
//!
//! CEL compares the two but will not add them, so `input.amount * 2 > 100` would be an error. The
//! operators are redirected to functions that first widen a whole number beside a fractional one.

use cel::common::ast::{Expr, operators};
use cel::{Context, IdedExpr, ResolveResult, Value};

use super::reads::children;

type Operation = fn(Value, Value) -> ResolveResult;

/// The operator, its stand-in (a name that no condition can spell), and what it does.
const OPERATIONS: [(&str, &str, Operation); 5] = [
    (operators::ADD, "@add", |left, right| left + right),
    (operators::SUBSTRACT, "@subtract", |left, right| left - right),
    (operators::MULTIPLY, "@multiply", |left, right| left * right),
    (operators::DIVIDE, "@divide", |left, right| left / right),
    (operators::MODULO, "@remainder", |left, right| match (left, right) {
        (Value::Float(left), Value::Float(right)) if right != 0.0 => Ok(Value::Float(left % right)),
        (left, right) => left % right,
    }),
];

pub fn redirect(node: &mut IdedExpr) {
    // Macros build their results with `+`; the library has a fast path for that.
    let accumulates = |left: &IdedExpr| matches!(&left.expr, Expr::Ident(name) if name.starts_with('@'));
    if let Expr::Call(call) = &mut node.expr
        && let Some((_, stand_in, _)) = OPERATIONS.iter().find(|(operator, ..)| call.func_name == *operator)
        && !call.args.first().is_some_and(accumulates)
    {
        call.func_name = (*stand_in).to_owned();
    }
    children(&mut node.expr).into_iter().for_each(redirect);
}

pub fn install(context: &mut Context) {
    for (_, stand_in, operation) in OPERATIONS {
        let widening = move |left: Value, right: Value| match (left, right) {
            (Value::Int(left), right @ Value::Float(_)) => operation(Value::Float(left as f64), right),
            (left @ Value::Float(_), Value::Int(right)) => operation(left, Value::Float(right as f64)),
            (left, right) => operation(left, right),
        };
        context.add_function(stand_in, widening).expect("no standard function has such a name");
    }
}
