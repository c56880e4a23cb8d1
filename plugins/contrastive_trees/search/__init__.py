"""The searches of the backend `boxes`, over sums of trees."""
