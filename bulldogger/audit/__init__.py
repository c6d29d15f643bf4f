"""What blocks the event loop: rules, findings and reports, and the audits that feed them."""
