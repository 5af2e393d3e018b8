"""What live-memory costs: metering, reports and paired comparisons."""
