"""Human-readable output: text descriptions, graph images, charts and the HTML report."""
