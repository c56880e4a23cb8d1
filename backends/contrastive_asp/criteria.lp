% Gives each criterion's priority level a weak constraint that never needs to be violated.
% clingo would skip an empty level, and report the next one's lower bound in its place.
%
% Input: criterion(N)

{ idle(N) } :- criterion(N).
:~ idle(N). [1@N]
