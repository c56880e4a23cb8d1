% A world that is near a target, which assumptions set in whole or in part.
% With --heuristic=Domain, no other world differs from the target in only some of the same atoms.
%
% Input: atom(A), holds(case,A)

#defined atom/1.

{ target(A) } :- atom(A).
differs(A) :- holds(case,A), not target(A).
differs(A) :- target(A), not holds(case,A).
#heuristic differs(A) : atom(A). [1,false]
