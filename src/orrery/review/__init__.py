"""The write path: staging, checks, approval, capture and backfill."""
