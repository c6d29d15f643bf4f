"""Write every call to a trace."""
