% Replaces assignments.lp where the counterfactual, the assignment `case`, is already there as
% ground rules. Those derive only its true atoms, so this adds the other literals.
%
% Input: atom(A), holds(case,A)
%        counterfactual(L)     the ground rules enforce this wire
% Output: holds(case,L)

holds(case,-A) :- atom(A), not holds(case,A).
holds(case,L) :- counterfactual(L), not atom(|L|).
