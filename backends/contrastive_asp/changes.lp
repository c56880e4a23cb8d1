% Added to nearest.lp: the explanation that the changes make.
%
% Input: those of nearest.lp, and
%        chained               clauses of two literals are allowed
% Output: clause(P,C), contains(C,L)

#defined chained/0.

% The unchanged literals are the likeness, chi. A unit clause is named by its literal.
some(case).
contains(L,L) :- instance(L).
contains(-L,-L) :- instance(L).
clause(chi,L) :- instance(L), not changed(L).

% In a chain, each old value implies the next. Theta has the first, and theta_prime denies the last.
% Clause link(A) joins the change of atom A to the next one.
moved(|L|) :- chained, changed(L).
before(A+1) :- atom(A), moved(A).
before(A+1) :- atom(A), before(A).
after(A-1) :- atom(A), moved(A).
after(A-1) :- atom(A), after(A).
clause(theta,L) :- changed(L), not before(|L|).
clause(theta_prime,-L) :- changed(L), not after(|L|).
clause(chi,link(A)) :- moved(A), after(A).

% The first change from atom A on is that of literal L.
upcoming(|L|,L) :- chained, changed(L).
upcoming(A-1,L) :- upcoming(A,L), atom(A-1), not moved(A-1).
contains(link(|L|),-L) :- chained, instance(L).
contains(link(A-1),L) :- upcoming(A,L), moved(A-1).
