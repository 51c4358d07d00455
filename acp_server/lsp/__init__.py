"""`baton lsp`: waiting approvals as code actions, open buffers served to other processes, and ACP for the panels."""
