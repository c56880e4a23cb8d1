% Assignments, and the value of every wire of the circuit in them.
% Atoms and gates are wires. A literal is a wire number or its negation.
%
% Input: atom(A)
%        and(G), input(G,L)    gate G is the AND of its inputs
%        xor(G,L1,L2)          gate G is the XOR of two literals
%        background(L)         only assignments in which L holds count
%        some(W)               the solver chooses this assignment
%        every(W)              passes(W) must be derivable whichever assignment W is
% Output: holds(W,L)            literal L is true in assignment W

#defined atom/1. #defined and/1. #defined input/2. #defined xor/3. #defined background/1.
#defined some/1. #defined every/1. #defined passes/1.

assignment(W) :- some(W).
assignment(W) :- every(W).

% Gates. There is no default negation here, so the rules also serve under saturation.
holds(W, G) :- assignment(W), and(G), holds(W,L) : input(G,L).
holds(W,-G) :- input(G,L), holds(W,-L).
holds(W, G) :- xor(G,L1,L2), holds(W, L1), holds(W,-L2).
holds(W, G) :- xor(G,L1,L2), holds(W,-L1), holds(W, L2).
holds(W,-G) :- xor(G,L1,L2), holds(W, L1), holds(W, L2).
holds(W,-G) :- xor(G,L1,L2), holds(W,-L1), holds(W,-L2).

% A chosen assignment gives each atom one value, and obeys the background.
1 { holds(W,A); holds(W,-A) } 1 :- some(W), atom(A).
:- some(W), background(K), not holds(W,K).

% Saturation: an assignment that passes makes every literal true. That model is minimal, and so
% stable, only if all assignments pass.
holds(W,A); holds(W,-A) :- every(W), atom(A).
holds(W,(A;-A)) :- passes(W), atom(A).
passes(W) :- every(W), background(K), holds(W,-K).
:- every(W), not passes(W).
