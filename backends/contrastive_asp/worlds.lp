% Worlds, and the value of every wire in them. A literal is a wire number or its negation.
%
% Input: atom(A)               and(G), input(G,L)        xor(G,L1,L2)
%        background(L)
%        some(W)               the solver chooses this world
%        every(W)              fine(W) must be derivable whichever world W is
% Output: holds(W,L)

#defined atom/1. #defined and/1. #defined input/2. #defined xor/3. #defined background/1.
#defined some/1. #defined every/1. #defined fine/1.

world(W) :- some(W).
world(W) :- every(W).

% Gates. There is no default negation here, so the rules also serve under saturation.
holds(W, G) :- world(W), and(G), holds(W,L) : input(G,L).
holds(W,-G) :- input(G,L), holds(W,-L).
holds(W, G) :- xor(G,L1,L2), holds(W, L1), holds(W,-L2).
holds(W, G) :- xor(G,L1,L2), holds(W,-L1), holds(W, L2).
holds(W,-G) :- xor(G,L1,L2), holds(W, L1), holds(W, L2).
holds(W,-G) :- xor(G,L1,L2), holds(W,-L1), holds(W,-L2).

% A chosen world is an assignment that obeys the background.
1 { holds(W,A); holds(W,-A) } 1 :- some(W), atom(A).
:- some(W), background(K), not holds(W,K).

% Saturation: a fine world makes every literal true. That model is minimal, and so stable, only
% if no assignment fails to be fine.
holds(W,A); holds(W,-A) :- every(W), atom(A).
holds(W,(A;-A)) :- fine(W), atom(A).
fine(W) :- every(W), background(K), holds(W,-K).
:- every(W), not fine(W).
