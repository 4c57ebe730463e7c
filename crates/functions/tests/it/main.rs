mod answers;
mod behaviour;
mod evaluator;
