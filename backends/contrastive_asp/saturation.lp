% Added to cover.lp: each side entails its upper bound, whichever counterexamples are known.
%
% Input: upper(S,L)            wire L is the upper bound of side S

% Every assignment meets the bound or falsifies a clause. A clause of one literal forces the
% assignment instead, so that clingo learns from partial counterexamples. Literals that clash are
% never optimal: the empty clause costs less.
unit(C) :- member(C,_), #count { L : member(C,L) } = 1.
every(side(S)) :- upper(S,_).
passes(side(S)) :- upper(S,U), holds(side(S),U).
passes(side(S)) :- every(side(S)), has(S,C), not unit(C), holds(side(S),-L) : contains(C,L).
holds(side(S),L) :- every(side(S)), has(S,C), unit(C), member(C,L).
