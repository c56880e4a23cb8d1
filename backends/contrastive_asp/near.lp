% An assignment that is near a target, which assumptions set in whole or in part.
% With --heuristic=Domain, the set of atoms on which the two differ is subset-minimal.
%
% Input: atom(A), holds(case,A)

#defined atom/1.

{ target(A) } :- atom(A).
differs(A) :- holds(case,A), not target(A).
differs(A) :- target(A), not holds(case,A).
#heuristic differs(A) : atom(A). [1,false]
