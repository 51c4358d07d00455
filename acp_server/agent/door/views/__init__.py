"""What users are told, worked out once as typed values. Surfaces only draw these."""
