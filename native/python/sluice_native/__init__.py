"""The compiled part of Sluice, and its programs. Import `sluice`, which has its public names."""
