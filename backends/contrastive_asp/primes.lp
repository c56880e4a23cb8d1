% The prime implicates of a disjunction of lower bounds, one an answer set.
% Run with --heuristic=Domain --enum-mode=domRec, which keeps the subset-minimal ones.
%
% Input: those of worlds.lp, and
%        usable(L), max_width(N)
%        premise(L)            the clause follows from each of these wires
% Output: in(L)

#defined usable/1.

{ in(L) : usable(L) } N :- max_width(N).
#heuristic in(L) : usable(L). [1,false]

% The clause is entailed: each world that falsifies it falsifies the premises. Forcing the world,
% and not testing it, lets clingo learn from a partial counterexample, which is far faster.
every(check).
holds(check,-L) :- in(L).
fine(check) :- holds(check,-P) : premise(P).

% It says something that the background does not.
some(excluded).
:- in(L), holds(excluded,L).
:- premise(P), holds(excluded,P).

#show in/1.
