from datetime import date

from invoices import Invoice
from reminders import reminders

issued = date(2024, 1, 1)
unpaid, paid, partly = (
    Invoice("Ada", 1000, issued, payments=parts) for parts in ([], [400, 600], [100, 200])
)
assert unpaid.due == date(2024, 1, 31)
assert reminders([unpaid, paid, partly], date(2024, 1, 31)) == []
assert reminders([unpaid, paid, partly], date(2024, 2, 1)) == ["Ada owes 10.00", "Ada owes 7.00"]
