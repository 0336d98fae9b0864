"""The tools that the desk's agent has in production."""

import os
import smtplib
import sqlite3
from contextlib import closing


def query(sql, *values):
    with closing(sqlite3.connect(os.environ["HIRE_DB"])) as database, database:
        return database.execute(sql, values).fetchone()


def verify_member(member_id: str, postcode: str) -> dict:
    """Check a caller's postcode against their membership."""
    found = query("select 1 from members where id = ? and postcode = ?", member_id, postcode)
    return {"verified": found is not None}


def cancel_hire(hire_id: str) -> dict:
    """Cancel a hire that is booked."""
    if not query("update hires set status = 'cancelled' where id = ? and status = 'booked' returning id", hire_id):
        return {"error": "There is no such booking."}
    return {"cancelled": hire_id}


def email_member(member_id: str, text: str) -> dict:
    """Send a member an e-mail."""
    [address] = query("select email from members where id = ?", member_id)
    with smtplib.SMTP(os.environ["HIRE_SMTP"]) as server:
        server.sendmail("desk@example.com", address, text)
    return {"sent": True}


ALL = [verify_member, cancel_hire, email_member]
