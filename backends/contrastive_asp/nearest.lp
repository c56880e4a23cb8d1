% The cheapest change to a complete instance. The counterfactual is complete too, so it entails
% whatever it satisfies, and nothing needs saturation.
%
% Input: holds(case,A)         the counterfactual, which meets the upper bound of side 2
%        instance(L)           the instance has literal L
%        frozen(L)             the opposite of L is not in the vocabulary
%        weight(N,W,L)         giving up L adds W to criterion N
%        base(N,W)             what criterion N comes to besides
% Output: changed(L)            the counterfactual flips literal L of the instance

#defined frozen/1. #defined weight/3. #defined base/2.

changed(L) :- instance(L), L > 0, not holds(case,L).
changed(L) :- instance(L), L < 0, holds(case,-L).
:- changed(L), frozen(L).

:~ changed(L), weight(N,W,L). [W@N,L]
:~ base(N,W). [W@N,base]
