"""RTMaps: the TCP link, the component that speaks it inside RTMaps, and RTMaps' recordings."""
