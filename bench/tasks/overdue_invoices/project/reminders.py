def is_overdue(invoice, today):
    return invoice.balance > 0 and today >= invoice.due


def reminders(invoices, today):
    return [
        f"{invoice.customer} owes {invoice.balance / 100:.2f}"
        for invoice in invoices
        if is_overdue(invoice, today)
    ]
