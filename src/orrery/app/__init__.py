"""Operations (a request gives a result) and handlers (an Event gives a Reply)."""
