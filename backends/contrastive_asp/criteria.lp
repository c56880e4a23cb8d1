% No level may be empty: clingo would skip it, and report the next one's lower bound in its place.
%
% Input: criterion(N)

{ idle(N) } :- criterion(N).
:~ idle(N). [1@N]
